#include <fmt/format.h>

#include <leat/redis.hpp>

#include "../../io/redis/src/parser.hpp"
#include "target.hpp"

namespace fuzz {
namespace {

using leat::redis::Reply;

std::string generate_reply(Dice& dice, int depth) {
  if (depth > 0 && dice.below(2) == 0) {
    const std::size_t size = dice.below(4);
    std::string array = fmt::format("*{}\r\n", size);
    for (std::size_t item = 0; item < size; ++item) array += generate_reply(dice, depth - 1);
    return array;
  }
  return dice.pick({"+OK\r\n", "-ERR no\r\n", ":-9223372036854775808\r\n", ":7\r\n", "$-1\r\n",
                    "*-1\r\n", "$0\r\n\r\n", "$4\r\na\r\nb\r\n"});
}

std::string generate_replies(Dice& dice) {
  std::string bytes = generate_reply(dice, 4);
  return bytes + generate_reply(dice, 1);
}

/// The reply in the protocol's own form.
std::string spell(const Reply& reply) {
  switch (reply.kind()) {
    case Reply::Kind::nil:
      return "$-1\r\n";
    case Reply::Kind::text:
      return fmt::format("${}\r\n{}\r\n", reply.text().size(), reply.text());
    case Reply::Kind::integer:
      return fmt::format(":{}\r\n", reply.integer());
    case Reply::Kind::error:
      return fmt::format("-{}\r\n", reply.text());
    case Reply::Kind::array:
      break;
  }
  std::string array = fmt::format("*{}\r\n", reply.items().size());
  for (const Reply& item : reply.items()) array += spell(item);
  return array;
}

/// The replies that come before the end of the bytes, or before a failure.
std::string parse_replies(std::string_view bytes, std::size_t max_reply, std::size_t piece) {
  leat::detail::redis::Parser parser(max_reply);
  std::string replies;
  for (std::size_t at = 0; at < bytes.size() && !parser.failure(); at += piece) {
    parser.feed(bytes.substr(at, piece));
    while (const Reply* const reply = parser.next()) replies += spell(*reply);
  }
  if (parser.failure()) {
    const std::error_code code = parser.failure().code();
    expect(code == leat::Errc::malformed || code == leat::Errc::too_large);
  }
  return replies;
}

void judge_replies(std::string_view bytes, Dice& dice) {
  const std::size_t max_reply = dice.below(2) == 0 ? 1 + dice.below(400) : std::size_t{1} << 20;
  const std::string replies = parse_replies(bytes, max_reply, bytes.size());
  expect(parse_replies(bytes, max_reply, dice.piece()) == replies);
  expect(parse_replies(replies, max_reply, replies.size()) == replies);
}

}  // namespace

Targets redis_targets() {
  return {{"redis-reply", generate_replies, judge_replies}};
}

}  // namespace fuzz
