#include "command_table.hpp"

#include <leat/runtime/detail/text.hpp>

namespace leat::detail::redis {
namespace {

template <std::size_t... Sizes>
bool is_any(std::string_view given, const char (&... known)[Sizes]) noexcept {
  return ((given.size() == Sizes - 1 && equal_ignoring_case(given, {known, Sizes - 1})) || ...);
}

/// Where the options of XREAD or XREADGROUP begin. A group or a consumer may have an option's name.
std::size_t first_read_option(std::string_view name) noexcept {
  return is_any(name, "XREADGROUP") ? 4 : 1;
}

std::string_view first_stream(const Command& command) noexcept {
  // Far more than there are options.
  constexpr std::size_t furthest = 16;
  for (std::size_t index = first_read_option(command.name()); index < furthest; ++index) {
    if (is_any(command.word(index), "STREAMS")) return command.word(index + 1);
  }
  return {};
}

}  // namespace

CommandKind kind_of(const Command& command) noexcept {
  using enum CommandKind;
  const std::string_view name = command.name();
  if (is_any(name, "CLIENT")) return is_any(command.word(1), "REPLY") ? unshareable : plain;
  if (is_any(name, "SCRIPT")) return is_any(command.word(1), "DEBUG") ? unshareable : plain;
  // The server does not answer an empty array.
  if (name.empty() || is_any(name, "AUTH", "HELLO", "SELECT", "RESET", "QUIT", "MULTI", "WATCH",
                             "MONITOR", "SYNC", "PSYNC", "REPLCONF", "SUBSCRIBE", "PSUBSCRIBE",
                             "SSUBSCRIBE", "UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE")) {
    return unshareable;
  }
  if (is_any(name, "LPOP", "RPOP", "LMPOP", "SPOP", "ZPOPMIN", "ZPOPMAX", "ZMPOP", "GETDEL",
             "HGETDEL", "LMOVE", "RPOPLPUSH")) {
    return pop;
  }
  if (is_any(name, "BLPOP", "BRPOP", "BLMPOP", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "BLMOVE",
             "BRPOPLPUSH", "XREADGROUP")) {
    return blocking_pop;
  }
  return is_any(name, "XREAD") ? blocking_read : plain;
}

std::optional<BlockTime> block_time_of(std::span<const std::string_view> words) noexcept {
  if (words.size() < 2) return std::nullopt;
  if (is_any(words[0], "BLMPOP", "BZMPOP")) return BlockTime{1};
  if (!is_any(words[0], "XREAD", "XREADGROUP")) return BlockTime{words.size() - 1};
  for (std::size_t index = first_read_option(words[0]); index + 1 < words.size(); ++index) {
    if (is_any(words[index], "STREAMS")) break;
    if (is_any(words[index], "BLOCK")) return BlockTime{index + 1, true};
  }
  return std::nullopt;
}

std::size_t index_of_streams(std::span<const std::string_view> words) noexcept {
  for (std::size_t index = first_read_option(words[0]); index < words.size(); ++index) {
    if (is_any(words[index], "STREAMS")) return index + 1;
  }
  return words.size();
}

Target target_of(const Command& command) noexcept {
  using enum Target::Kind;
  const std::string_view name = command.name();
  if (is_any(name, "XREAD", "XREADGROUP")) return {owner_of_key, first_stream(command)};
  if (is_any(name, "EVAL", "EVALSHA", "EVAL_RO", "EVALSHA_RO", "FCALL", "FCALL_RO", "BLMPOP",
             "BZMPOP")) {
    return command.word(2) == "0" ? Target{any_server} : Target{owner_of_key, command.word(3)};
  }
  if (is_any(name, "XGROUP", "XINFO", "OBJECT", "BITOP", "LMPOP", "ZMPOP", "SINTERCARD", "ZUNION",
             "ZINTER", "ZINTERCARD", "ZDIFF") ||
      (is_any(name, "MEMORY") && is_any(command.word(1), "USAGE"))) {
    return {owner_of_key, command.word(2)};
  }
  if (is_any(name, "WAIT", "WAITAOF")) return {last_used};
  if (is_any(name, "PING", "ECHO", "TIME", "PUBLISH")) return {any_server};
  // These are about one server, so they must never go to another by surprise.
  if (command.word(1).data() == nullptr ||
      is_any(name, "ACL", "BGSAVE", "CLIENT", "CLUSTER", "COMMAND", "CONFIG", "DEBUG", "FAILOVER",
             "FLUSHALL", "FLUSHDB", "FUNCTION", "INFO", "KEYS", "LATENCY", "MEMORY", "MIGRATE",
             "MODULE", "PUBSUB", "REPLICAOF", "SCAN", "SCRIPT", "SHUTDOWN", "SLAVEOF", "SLOWLOG")) {
    return {first_server};
  }
  return {owner_of_key, command.word(1)};
}

bool ends_scripts(const Command& command) noexcept {
  return is_any(command.name(), "SHUTDOWN") ||
         (is_any(command.name(), "SCRIPT", "FUNCTION") && is_any(command.word(1), "KILL"));
}

}  // namespace leat::detail::redis
