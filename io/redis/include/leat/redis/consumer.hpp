#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <leat/redis/options.hpp>
#include <leat/runtime/task.hpp>

namespace leat {
template <class In, class Out>
class Stage;
}  // namespace leat

namespace leat::detail::redis {
class Worker;
}  // namespace leat::detail::redis

namespace leat::redis {

/// An entry of a stream.
struct Entry {
  /// The value of the first field of that name, or null.
  [[nodiscard]] const std::string* find(std::string_view name) const noexcept
      [[clang::lifetimebound]];
  /// The same, but fails with `leat::Errc::malformed` if there is none.
  [[nodiscard]] const std::string& at(std::string_view name) const [[clang::lifetimebound]];
  /// Its bytes, for the `max_bytes` of a stage.
  [[nodiscard]] std::size_t weight() const noexcept;

  /// Such as "1700000000000-0". It is the same in each delivery, so it can tell a repeat.
  std::string id;
  /// The names and values, in the order in which they were added.
  std::vector<std::pair<std::string, std::string>> fields;
};

/// What a `Consumer` reads, and what it does about failures. The first three must be given.
struct ConsumerOptions {
  /// The stream's key. It is made if it does not exist.
  std::string stream{};
  /// The group, whose consumers share out the entries. It is made if it does not exist.
  std::string group{};
  /// Unique among the group's running consumers. One that starts under the name of one that has
  /// died takes over its entries at once.
  std::string name{};
  /// The ID after which a new group starts: "0" is the beginning, and "$" the end. A group that
  /// vanishes under a running consumer is made again from the beginning.
  std::string start = "0";

  /// The most entries that have been read and not yet acknowledged. Each has a task. Those that are
  /// read to probe an outage come on top.
  std::size_t max_held = 256;
  /// How long an entry's consumer must have been silent for this one to take the entry over. Give
  /// the whole group the same value.
  ///
  /// A consumer renews the entries that it holds every quarter of this, and at least every second,
  /// unless a handler blocks its loop. Redis counts its own downtime as silence, so after
  /// connecting a consumer takes nothing over for the lesser of this and `Options::timeout`, plus a
  /// second. A consumer that holds nothing and has been silent for ten times this is removed from
  /// the group, by a Lua script. If it is still alive, it joins again with its next entry.
  Duration reclaim_after = std::chrono::seconds(30);

  /// How often the handler may fail on an entry before that becomes a dead letter. A failure does
  /// not count if it is `leat::Errc::overloaded`, or if the server was away meanwhile.
  ///
  /// The last attempt counts only if it ran alone, so with 1 here an entry may run twice. The other
  /// entries wait for it, but go on if it or an earlier handler has run for `reclaim_after`. Once
  /// that handler has ended, it is tried again with twice that time. Until then the entry is tried
  /// beside the others now and then, and those failures do not count.
  std::size_t max_attempts = 5;
  /// The wait after an entry's first failure. Each later one is twice as long, up to 64 times this,
  /// and each is up to half longer at random.
  Duration retry_delay = std::chrono::seconds(1);
  /// How many consumers may die with an entry in hand before that becomes a dead letter. From half
  /// of this such entries run one at a time, so that only the one that kills them reaches the
  /// limit.
  std::size_t max_deliveries = 10;
  /// The stream of dead letters. Empty means the name of `stream`, with ":dead" added.
  ///
  /// A dead letter has the entry's fields, and then `leat-id`, `leat-group` and `leat-error`. The
  /// entry is acknowledged once the server has confirmed the letter. An entry past
  /// `Options::max_reply` or the server's `client-output-buffer-limit` cannot be read, so its
  /// letter has those three alone.
  std::string dead_letters{};
  /// For how long failures do not count during an outage of what the handler depends on.
  ///
  /// An outage is suspected when two entries have failed and no later one has succeeded. Entries
  /// then run one at a time, as probes, until one succeeds. After six quick probes the consumer
  /// logs a warning, and leaves pauses that grow to between four and six times `retry_delay`. The
  /// held entries take turns, and every other probe is an unread entry.
  Duration max_outage = std::chrono::hours(1);
  /// How many replicas must have a dead letter before its entry is acknowledged.
  std::size_t replicas = 0;
};

/// A member of a consumer group, with connections of its own. It belongs to one loop.
///
/// Delivery is at least once, and entries finish in any order. If the server restarts, handlers go
/// on and their acknowledgements wait. A pending entry that is deleted or trimmed is dropped,
/// unless a handler has it already. One that another client gives back with XNACK is claimed, and
/// after XNACK FATAL it becomes a dead letter.
class Consumer {
 public:
  /// Handles one entry. The reference is valid until the task ends.
  using Handler = std::function<Task<>(const Entry&)>;

  /// Fails with `leat::Errc::misuse` for options that cannot work.
  Consumer(const Options& server, ConsumerOptions options);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  ~Consumer();

  /// Gives each entry to `handler` in a task of its own, and acknowledges it when that returns.
  /// A handler that throws is tried again. While a handler's `Stage::call` waits for room, no more
  /// entries are read. `run` goes on until `stop`, and may be called only once.
  ///
  /// It waits out a server that is away, for any length of time. It fails only for what will not
  /// pass, such as a wrong password, a refused certificate or a key that is not a stream. Its
  /// entries then stay pending.
  ///
  /// Cancellation: cancels the handlers, and takes up to a second to hand their entries back to
  /// the group.
  Task<> run(Handler handler) [[clang::lifetimebound]];

  /// The same, with `stage.call` as the handler. It holds at most about a quarter more entries than
  /// the stage has room for. The stage must be running, and its results are discarded.
  template <class Out>
  Task<> run(Stage<Entry, Out>& stage [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return run_with_stage([&stage](const Entry& entry) -> Task<> { co_await stage.call(entry); });
  }

  /// Makes `run` take no more entries, and return once it has finished those that it holds. After
  /// `grace`, the handlers that are left are cancelled and their entries handed back for
  /// others to claim. So are the entries that wait for a retry. Call it on the consumer's loop.
  void stop(detail::Delay grace) noexcept;

 private:
  Task<> run_with_stage(Handler call_stage);

  std::unique_ptr<detail::redis::Worker> worker_;
};

}  // namespace leat::redis
