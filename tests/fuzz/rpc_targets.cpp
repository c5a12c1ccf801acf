#include <algorithm>
#include <optional>

#include <leat/rpc.hpp>

#include "framer.hpp"
#include "message.hpp"
#include "target.hpp"

namespace fuzz {
namespace {

using namespace std::string_literals;
namespace rpc_wire = leat::detail::rpc;

std::string generate_value(Dice& dice, int depth) {
  if (depth == 0 || dice.below(2) == 0) {
    return dice.pick({"\x07", "\xff", "\xc0", "\xc3", "\xa2hi", "\xc4\x01x", "\xc5\0\0"s,
                      "\xc7\x01\x05x", "\xca?\x80\0\0"s, "\xcb?\xf0\0\0\0\0\0\0"s, "\xcd\x01\x02",
                      "\xd0\x80", "\xd5\x01xy", "\xd9\x01x", "\xdb\0\0\0\x01x"s});
  }
  // Each of these is followed by two values.
  std::string bytes = dice.pick({"\x92", "\x81", "\xdc\0\x02"s, "\xdf\0\0\0\x01"s});
  for (int count = 0; count < 2; ++count) bytes += generate_value(dice, depth - 1);
  return bytes;
}

std::string generate_messages(Dice& dice) {
  std::string bytes;
  for (std::size_t left = 1 + dice.below(3); left > 0; --left) {
    bytes += dice.pick({"\x94\0\x01\xa4same\x91"s, "\x94\0\xcd\x01\0\xa3sum\x92\x01"s,
                        "\x94\0\x02\xa4none\x91"s, "\x93\x02\xa4same\x91", "\x94\x01\x05\xc0"});
    bytes += generate_value(dice, 3);
  }
  return bytes;
}

leat::rpc::Options choose_options(Dice& dice) {
  if (dice.below(2) == 0) return {};
  return {.max_message = 8 + dice.below(60),
          .max_values = 4 + dice.below(20),
          .max_depth = 1 + dice.below(5)};
}

/// The size of the first message: 0 if it is incomplete, and nothing if it is refused.
std::optional<std::size_t> measure(std::string_view bytes, const leat::rpc::Options& options,
                                   Dice* dice) try {
  rpc_wire::Framer framer(options);
  for (std::size_t arrived = 0; arrived < bytes.size();) {
    arrived = dice != nullptr ? std::min(arrived + dice->piece(), bytes.size()) : bytes.size();
    const std::vector<char> copy(bytes.data(), bytes.data() + arrived);
    if (const std::size_t size = framer.measure({copy.data(), arrived})) return size;
  }
  return 0;
} catch (const std::system_error& error) {
  expect(error.code() == leat::Errc::too_large || error.code() == leat::Errc::malformed);
  return std::nullopt;
}

/// Has msgpack-cxx count what the limits are about, without building anything.
struct Census : msgpack::null_visitor {
  bool start_array(std::uint32_t size) { return open(size); }
  bool start_map(std::uint32_t size) { return open(std::size_t{2} * size); }
  bool end_array() { return --depth, true; }
  bool end_map() { return --depth, true; }

  bool open(std::size_t size) {
    values += size;
    deepest = std::max(deepest, ++depth);
    return true;
  }

  std::size_t values = 1;
  std::size_t depth = 0;
  std::size_t deepest = 0;
};

bool is_message(const msgpack::object& whole) {
  if (whole.type != msgpack::type::ARRAY || whole.via.array.size < 3) return false;
  const auto is_at_most = [&](std::size_t index, std::uint64_t most) {
    const msgpack::object& part = whole.via.array.ptr[index];
    return part.type == msgpack::type::POSITIVE_INTEGER && part.via.u64 <= most;
  };
  if (whole.via.array.size == 3) return is_at_most(0, 2) && !is_at_most(0, 1);
  return whole.via.array.size == 4 && is_at_most(0, 1) && is_at_most(1, UINT32_MAX);
}

void judge_decoding(std::string_view bytes) {
  const bool valid = is_message(msgpack::unpack(bytes.data(), bytes.size()).get());
  msgpack::zone zone;
  try {
    const std::string text = rpc_wire::describe(rpc_wire::decode_message(bytes, zone).subject);
    expect(valid && text.find('\n') == std::string::npos);
  } catch (const std::system_error& error) {
    expect(!valid && error.code() == leat::Errc::malformed);
  }
}

void judge_message(std::string_view bytes, Dice& dice) {
  const leat::rpc::Options options = choose_options(dice);
  const auto size = measure(bytes, options, nullptr);
  expect(measure(bytes, options, &dice) == size);

  Census census;
  std::size_t end = 0;
  const bool fits = msgpack::parse(bytes.data(), bytes.size(), end, census) &&
                    end <= options.max_message && census.values <= options.max_values &&
                    census.deepest <= options.max_depth;
  expect(size.value_or(0) == (fits ? end : 0));
  if (fits) judge_decoding(bytes.substr(0, end));
}

void judge_rpc_connection(std::string_view bytes, Dice& dice) {
  leat::rpc::Server server(choose_options(dice));
  server.bind("same", [](msgpack::object value) { return value; });
  server.bind("sum", [](unsigned a, unsigned b) { return a + b; });
  std::error_code ending;
  const auto serve = [&](leat::MemoryStream end) -> leat::Task<> {
    const leat::Result<> result = co_await leat::attempt(server.serve(std::move(end)));
    ending = result.error();
  };
  const std::string replies = converse(serve, bytes, 65'536);
  const std::error_code whole = ending;
  expect(!whole || whole == leat::Errc::malformed || whole == leat::Errc::too_large ||
         whole == leat::Errc::truncated);
  expect(converse(serve, bytes, dice.piece()) == replies && ending == whole);
  for (std::size_t at = 0; at < replies.size();) {
    expect(is_message(msgpack::unpack(replies.data(), replies.size(), at).get()));
  }
}

}  // namespace

Targets rpc_targets() {
  return {{"rpc-message", generate_messages, judge_message},
          {"rpc-connection", generate_messages, judge_rpc_connection}};
}

}  // namespace fuzz
