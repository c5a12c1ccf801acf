#include "group.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include <leat/runtime/log.hpp>

namespace leat::detail::redis {
namespace {

/// Takes the stream, and then the group, the caller's name and the least idle time. Deleting a
/// consumer drops its pending entries, so the check and the deletion must be one step.
constexpr std::string_view remove_idle_script = R"lua(
for _, fields in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], ARGV[1])) do
  local consumer = {}
  for i = 1, #fields, 2 do consumer[fields[i]] = fields[i + 1] end
  if consumer.name ~= ARGV[2] and consumer.pending == 0 and consumer.idle >= tonumber(ARGV[3]) then
    redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], consumer.name)
  end
end
)lua";

/// `reply` is an ID, and an array of names and values in turn.
Entry to_entry(Reply&& reply) {
  Entry entry{std::move(reply[0]).text(), {}};
  Reply& words = reply[1];
  const std::size_t count = words.items().size();
  entry.fields.reserve(count / 2);
  for (std::size_t i = 0; i < count; i += 2) {
    entry.fields.emplace_back(std::move(words[i]).text(), std::move(words[i + 1]).text());
  }
  return entry;
}

std::int64_t in_milliseconds(Duration time) {
  return std::chrono::ceil<Milliseconds>(time).count();
}

/// A group that is gone has no pending entries, which is what a nil says too.
Reply nil_without_group(Result<Reply> reply) {
  return reply.error() == RedisErrc::no_group ? Reply() : *std::move(reply);
}

}  // namespace

Task<> ConsumerGroup::create(std::string_view start) {
  const Result<Reply> made = co_await reads_.call(
      command("XGROUP", "CREATE", options_.stream, options_.group, start, "MKSTREAM"));
  if (!made && made.error() != RedisErrc::group_exists) made.failure().raise();
}

Task<std::vector<Entry>> ConsumerGroup::read(std::size_t most, Milliseconds block) {
  Reply streams =
      *co_await reads_.call(command("XREADGROUP", "GROUP", options_.group, options_.name, "COUNT",
                                    most, "BLOCK", block.count(), "STREAMS", options_.stream, ">"));
  std::vector<Entry> entries;
  for (Reply& stream : std::move(streams).items()) {
    for (Reply& each : std::move(stream[1]).items()) entries.push_back(to_entry(std::move(each)));
  }
  co_return entries;
}

Task<std::vector<Pending>> ConsumerGroup::list(Whose whose, std::string_view after,
                                               std::size_t most) {
  const std::string from = after.empty() ? "-" : "(" + std::string(after);
  Command xpending =
      whose == Whose::own
          ? command("XPENDING", options_.stream, options_.group, from, "+", most, options_.name)
          : command("XPENDING", options_.stream, options_.group, "IDLE",
                    in_milliseconds(options_.reclaim_after), from, "+", most);
  const Reply rows = *co_await reads_.call(std::move(xpending));
  std::vector<Pending> pending;
  for (const Reply& row : rows.items()) {
    // An entry that was given back with XNACK has no idle time, and anyone may claim it.
    const std::int64_t idle = row[2].integer();
    pending.push_back({row[0].text(), idle < 0 ? Milliseconds::max() : Milliseconds(idle),
                       std::min(static_cast<std::size_t>(row[3].integer()), most_deliveries)});
  }
  co_return pending;
}

Task<Ids> ConsumerGroup::claim(const Ids& ids, Milliseconds idle) {
  const Reply reply = *co_await reads_.call(xclaim(idle.count(), ids, "JUSTID"));
  Ids claimed;
  for (const Reply& id : reply.items()) claimed.push_back(id.text());
  co_return claimed;
}

Task<> ConsumerGroup::remove_idle_consumers(Duration idle) {
  const Result<Reply> removed =
      co_await reads_.call(command("EVAL", remove_idle_script, 1, options_.stream, options_.group,
                                   options_.name, in_milliseconds(idle)));
  // A user that may not run scripts can still consume.
  if (!removed)
    log::info("redis stream {}: idle consumers stay in the group: {}", options_.stream,
              removed.message());
}

Task<> ConsumerGroup::update(Command command) {
  nil_without_group(co_await updates_.call_with_retries(std::move(command)));
}

Task<std::optional<Entry>> ConsumerGroup::fetch(std::string_view id, std::size_t deliveries) {
  // With the count spelt out, sending this twice does not count twice.
  Command claim = xclaim(0, id, "RETRYCOUNT", std::min(deliveries, most_deliveries));
  SharedMutex::Guard turn = co_await fetch_turn_.lock_shared();
  Result<Reply> reply = co_await fetches_.call(claim.copy());
  if (is_transient(reply.error())) {
    // Only when it goes alone does a lost connection say anything about this entry.
    turn.unlock();
    turn = co_await fetch_turn_.lock();
    RetryingOptions alone{.reply_may_be_too_large = true};
    reply = co_await fetches_.call_with_retries(std::move(claim), std::move(alone));
  }
  Reply found = nil_without_group(std::move(reply));
  // For a deleted entry, Redis 7 gives nothing and Redis 6 a nil.
  if (found.items().empty() || found[0].is_nil()) co_return std::nullopt;
  co_return to_entry(std::move(found[0]));
}

Task<> ConsumerGroup::renew(Ids ids) {
  co_await update(xclaim(0, ids, "JUSTID"));
}

Task<> ConsumerGroup::hand_back(std::string_view id, std::size_t deliveries) {
  co_await update(xclaim(0, id, "IDLE", in_milliseconds(options_.reclaim_after), "RETRYCOUNT",
                         deliveries, "JUSTID"));
}

Task<> ConsumerGroup::acknowledge(std::string_view id) {
  co_await update(command("XACK", options_.stream, options_.group, id));
}

Task<> ConsumerGroup::add_dead_letter(const Entry& entry, std::string_view reason) {
  const auto add = [&](const Entry& content) {
    return updates_.call_with_retries(
        command("XADD", options_.dead_letters, "*", content.fields, "leat-id", entry.id,
                "leat-group", options_.group, "leat-error", reason),
        {.replicas = options_.replicas});
  };
  Result<Reply> added = co_await add(entry);
  // The entry may have been just within the server's limit.
  const Entry bare;
  if (added.error() == Errc::too_large) added = co_await add(bare);
  if (!added) added.failure().raise();
}

Task<> ConsumerGroup::await_server() {
  // In a cluster, the key picks the server. Even a refusal is an answer.
  std::ignore = co_await updates_.call_with_retries(command("XLEN", options_.stream));
}

}  // namespace leat::detail::redis
