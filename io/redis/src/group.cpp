#include "group.hpp"

#include <tuple>
#include <utility>

namespace leat::detail::redis {
namespace {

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

}  // namespace

Task<> ConsumerGroup::create(std::string_view start) {
  const Result<Reply> made = co_await finding_->call(
      command("XGROUP", "CREATE", options_.stream, options_.group, start, "MKSTREAM"));
  if (!made && made.error() != RedisErrc::group_exists) made.failure().raise();
}

Task<std::vector<Entry>> ConsumerGroup::read(std::size_t most, Milliseconds block) {
  Reply streams = *co_await finding_->call(command("XREADGROUP", "GROUP", options_.group,
                                                   options_.name, "COUNT", most, "BLOCK",
                                                   block.count(), "STREAMS", options_.stream, ">"));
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
  const Reply rows = *co_await finding_->call(std::move(xpending));
  std::vector<Pending> pending;
  for (const Reply& row : rows.items()) {
    pending.push_back({row[0].text(), Milliseconds(row[2].integer()),
                       static_cast<std::size_t>(row[3].integer())});
  }
  co_return pending;
}

Task<Ids> ConsumerGroup::claim(const Ids& ids, Milliseconds idle) {
  const Reply reply = *co_await finding_->call(xclaim(idle.count(), ids, "JUSTID"));
  Ids claimed;
  for (const Reply& id : reply.items()) claimed.push_back(id.text());
  co_return claimed;
}

/// A group that is gone has no pending entries, which is what a nil says too.
Task<Reply> ConsumerGroup::tend(Command command) {
  Result<Reply> reply = co_await tending_->persist(std::move(command));
  if (reply.error() == RedisErrc::no_group) co_return Reply();
  co_return *std::move(reply);
}

Task<std::optional<Entry>> ConsumerGroup::fetch(std::string_view id, std::size_t deliveries) {
  // With the count spelt out, sending this twice does not count twice.
  Reply found = co_await tend(xclaim(0, id, "RETRYCOUNT", deliveries));
  // For a deleted entry, Redis 7 gives nothing and Redis 6 a nil.
  if (found.items().empty() || found[0].is_nil()) co_return std::nullopt;
  co_return to_entry(std::move(found[0]));
}

Task<> ConsumerGroup::renew(Ids ids) {
  co_await tend(xclaim(0, ids, "JUSTID"));
}

Task<> ConsumerGroup::hand_back(std::string_view id, std::size_t deliveries) {
  co_await tend(xclaim(0, id, "IDLE", in_milliseconds(options_.reclaim_after), "RETRYCOUNT",
                       deliveries, "JUSTID"));
}

Task<> ConsumerGroup::acknowledge(std::string_view id) {
  co_await tend(command("XACK", options_.stream, options_.group, id));
}

Task<> ConsumerGroup::add_dead_letter(const Entry& entry, std::string_view reason) {
  co_await tend(command("XADD", options_.dead_letters, "*", entry.fields, "leat-id", entry.id,
                        "leat-group", options_.group, "leat-error", reason));
}

Task<> ConsumerGroup::await_server() {
  // Even a refusal is an answer.
  std::ignore = co_await tending_->persist(command("PING"));
}

}  // namespace leat::detail::redis
