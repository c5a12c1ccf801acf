#include "framer.hpp"

#include <array>

#include <fmt/format.h>

#include <leat/runtime/error.hpp>

namespace leat::detail::rpc {
namespace {

/// What a value's first byte says of it.
struct Format {
  enum Unit : std::uint8_t { bytes, elements, pairs, invalid };

  /// What the value's length counts.
  Unit unit = bytes;
  /// The length is the big-endian number in this many further bytes, plus `fixed`.
  std::uint8_t width = 0;
  std::uint8_t fixed = 0;
};

constexpr Format format_of(unsigned tag) {
  const auto make = [](Format::Unit unit, unsigned width, unsigned fixed) {
    return Format{unit, static_cast<std::uint8_t>(width), static_cast<std::uint8_t>(fixed)};
  };
  if (tag <= 0x7f) return {};                                                // positive fixint
  if (tag <= 0x8f) return make(Format::pairs, 0, tag - 0x80);                // fixmap
  if (tag <= 0x9f) return make(Format::elements, 0, tag - 0x90);             // fixarray
  if (tag <= 0xbf) return make(Format::bytes, 0, tag - 0xa0);                // fixstr
  if (tag == 0xc1) return make(Format::invalid, 0, 0);                       // never used
  if (tag <= 0xc3) return {};                                                // nil, false, true
  if (tag <= 0xc6) return make(Format::bytes, 1U << (tag - 0xc4), 0);        // bin
  if (tag <= 0xc9) return make(Format::bytes, 1U << (tag - 0xc7), 1);        // ext, and its type
  if (tag <= 0xcb) return make(Format::bytes, 0, 4U << (tag - 0xca));        // float
  if (tag <= 0xcf) return make(Format::bytes, 0, 1U << (tag - 0xcc));        // uint
  if (tag <= 0xd3) return make(Format::bytes, 0, 1U << (tag - 0xd0));        // int
  if (tag <= 0xd8) return make(Format::bytes, 0, (1U << (tag - 0xd4)) + 1);  // fixext
  if (tag <= 0xdb) return make(Format::bytes, 1U << (tag - 0xd9), 0);        // str
  if (tag <= 0xdd) return make(Format::elements, 2U << (tag - 0xdc), 0);     // array
  if (tag <= 0xdf) return make(Format::pairs, 2U << (tag - 0xde), 0);        // map
  return {};                                                                 // negative fixint
}

constexpr auto formats = [] {
  std::array<Format, 256> table{};
  for (unsigned tag = 0; tag < table.size(); ++tag) table[tag] = format_of(tag);
  return table;
}();

std::uint64_t big_endian(std::string_view bytes) noexcept {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

[[noreturn]] void refuse(std::string_view limit, std::size_t value) {
  fail(Errc::too_large, fmt::format("an RPC message is past {} ({})", limit, value));
}

}  // namespace

std::size_t Framer::measure(std::string_view input) {
  while (owed_ > 0) {
    if (offset_ >= input.size()) return 0;
    const std::string_view rest = input.substr(offset_);
    const Format format = formats[static_cast<unsigned char>(rest.front())];
    if (format.unit == Format::invalid) fail(Errc::malformed, "RPC input is not MessagePack");
    if (rest.size() <= format.width) return 0;

    const std::uint64_t length = big_endian(rest.substr(1, format.width)) + format.fixed;
    offset_ += 1U + format.width;
    --owed_;
    if (format.unit == Format::bytes) {
      offset_ += length;
    } else {
      const std::uint64_t values = format.unit == Format::pairs ? 2 * length : length;
      open_.push_back(owed_);
      owed_ += values;
      promised_ += values;
    }
    check_limits();
    while (!open_.empty() && open_.back() == owed_) open_.pop_back();
  }
  if (offset_ > input.size()) return 0;
  promised_ = owed_ = 1;
  return std::exchange(offset_, 0);
}

void Framer::check_limits() const {
  // Each value that is owed will take a byte at least.
  if (offset_ + owed_ > limits_.max_message) refuse("max_message", limits_.max_message);
  if (promised_ > limits_.max_values) refuse("max_values", limits_.max_values);
  if (open_.size() > limits_.max_depth) refuse("max_depth", limits_.max_depth);
}

}  // namespace leat::detail::rpc
