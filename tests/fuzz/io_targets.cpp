#include <algorithm>
#include <optional>

#include <leat/io/address.hpp>
#include <leat/io/reader.hpp>
#include <leat/runtime.hpp>

#include "target.hpp"

namespace fuzz {
namespace {

/// What a reader gave, and the error that stopped it.
struct Units {
  std::vector<std::string> all;
  std::error_code error;

  bool operator==(const Units&) const = default;
};

struct ChoppedStream {
  leat::Task<std::size_t> read(std::span<char> room) {
    const std::size_t most = dice != nullptr ? std::min(room.size(), dice->piece()) : room.size();
    const std::size_t size = rest.copy(room.data(), most);
    rest.remove_prefix(size);
    co_return size;
  }

  std::string_view rest;
  /// Without them, it gives all that it can.
  Dice* dice;
};

enum class Unit : bool { line, frame };

leat::Task<std::optional<std::string>> read_unit(leat::Reader& in, Unit unit) {
  if (unit == Unit::line) co_return co_await in.read_line();
  co_return co_await in.read_frame();
}

Units read_units(ChoppedStream stream, Unit unit, std::size_t limit) {
  Units units;
  try {
    leat::simulate([&]() -> leat::Task<> {
      leat::Reader in(stream, {.max_line = limit, .max_frame = limit});
      while (auto next = co_await read_unit(in, unit)) units.all.push_back(std::move(*next));
    });
  } catch (const std::system_error& error) {
    units.error = error.code();
  }
  return units;
}

Units model_lines(std::string_view bytes, std::size_t limit) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  Units units;
  if (bytes == mark && limit >= mark.size()) return units;
  while (!bytes.empty()) {
    std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.size() > limit) return {units.all, leat::Errc::too_large};
    if (units.all.empty() && line.starts_with(mark)) line.remove_prefix(mark.size());
    units.all.emplace_back(line);
  }
  return units;
}

Units model_frames(std::string_view bytes, std::size_t limit) {
  Units units;
  while (!bytes.empty()) {
    if (bytes.size() < 4) return {units.all, leat::Errc::truncated};
    std::size_t size = 0;
    for (const char byte : bytes.substr(0, 4)) size = size * 256 + static_cast<unsigned char>(byte);
    if (size > limit) return {units.all, leat::Errc::too_large};
    if (size > bytes.size() - 4) return {units.all, leat::Errc::truncated};
    units.all.emplace_back(bytes.substr(4, size));
    bytes.remove_prefix(4 + size);
  }
  return units;
}

template <Unit unit>
void judge_reader(std::string_view bytes, Dice& dice) {
  const std::size_t limit = dice.below(2) == 0 ? dice.below(12) : 6000;
  const Units model = unit == Unit::line ? model_lines(bytes, limit) : model_frames(bytes, limit);
  expect(read_units({bytes, nullptr}, unit, limit) == model);
  expect(read_units({bytes, &dice}, unit, limit) == model);
}

/// Now and then a unit outgrows the reader's first buffer.
std::string filler(Dice& dice) {
  return std::string(dice.below(16) == 0 ? 4085 + dice.below(16) : dice.below(12), 'x');
}

std::string generate_lines(Dice& dice) {
  return dice.join({"\n", "\r\n", "\r", "word", filler(dice)}, 8);
}

std::string generate_frames(Dice& dice) {
  std::string bytes;
  for (std::size_t left = dice.below(5); left > 0; --left) {
    const std::string frame = filler(dice);
    bytes += std::string{0, 0, char(frame.size() >> 8), char(frame.size())} + frame;
  }
  return bytes;
}

std::string generate_address(Dice& dice) {
  const std::string host = dice.pick({"127.0.0.1", "LocalHost", "[::1]", "[::ffff:1.2.3.4]", "::1",
                                      "[fe80::1%7]", "[1:2:3:4:5:6:7:8]", "256.0.0.1", "name", ""});
  return host + dice.pick({":0", ":80", ":080 ", ":65535", ":65536", ":-1", ":", ""});
}

std::optional<leat::Address> parse_address(const std::string& text) {
  try {
    return leat::Address(text);
  } catch (const std::system_error& error) {
    expect(error.code() == std::errc::invalid_argument);
    expect(std::string_view(error.what()).find_first_of("\r\n\x1b") == std::string_view::npos);
    return std::nullopt;
  }
}

/// The kernel would be asked for an interface of that name.
bool names_interface(std::string_view text) {
  const std::size_t percent = text.find('%');
  if (percent == std::string_view::npos) return false;
  const std::size_t end = text.find_first_not_of("0123456789", percent + 1);
  return end == std::string_view::npos || text[end] != ']' || end == percent + 1 ||
         end > percent + 9;
}

void judge_address(std::string_view bytes, Dice& /*dice*/) {
  if (names_interface(bytes)) return;
  const std::string text(bytes);
  const auto address = parse_address(text);
  expect(parse_address(" " + text + "\r\n") == address);
  if (!address) return;
  expect(parse_address(address->to_string()) == address);
  expect(leat::Address(address->host(), address->port()) == *address);
  expect(std::stoul(text.substr(text.rfind(':') + 1)) == address->port());
}

}  // namespace

Targets io_targets() {
  return {{"lines", generate_lines, judge_reader<Unit::line>},
          {"frames", generate_frames, judge_reader<Unit::frame>},
          {"address", generate_address, judge_address}};
}

}  // namespace fuzz
