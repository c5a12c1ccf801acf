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

  std::string id;
  std::vector<std::pair<std::string, std::string>> fields;
};

struct ConsumerOptions {
  /// The stream and the group are made if they do not exist.
  std::string stream{};
  std::string group{};
  /// Unique among the group's running consumers.
  std::string name{};
  /// The ID after which a new group starts: "0" is the beginning, and "$" the end.
  std::string start = "0";

  /// Entries that have been read and not yet acknowledged. Each has a task. Those that are read to
  /// probe an outage come on top.
  std::size_t max_held = 256;
  /// How long an entry's consumer must have been silent for this one to take the entry over.
  /// Give the whole group the same value.
  Duration reclaim_after = std::chrono::seconds(30);

  /// How often the handler may fail on an entry before that goes to the dead letters. In the last
  /// attempt, the entry runs alone.
  std::size_t max_attempts = 5;
  /// The wait after its first failure. Each later one is twice as long, up to 64 times this.
  Duration retry_delay = std::chrono::seconds(1);
  /// How many consumers may die with an entry in hand before that goes to the dead letters.
  std::size_t max_deliveries = 10;
  /// The stream of dead letters. Empty means the name of `stream`, with ":dead" added.
  std::string dead_letters{};
  /// When several entries fail and none succeeds, failures do not count for this long.
  Duration max_outage = std::chrono::hours(1);
  /// How many replicas must have a dead letter before its entry is acknowledged.
  std::size_t replicas = 0;
};

/// A member of a consumer group, with connections of its own. Delivery is at least once.
/// It belongs to one loop.
class Consumer {
 public:
  using Handler = std::function<Task<>(const Entry&)>;

  /// Fails with `leat::Errc::misuse` for options that cannot work.
  Consumer(const Options& server, ConsumerOptions options);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  ~Consumer();

  /// Gives each entry to `handler` in a task of its own, and acknowledges it when that returns.
  /// A handler that throws is tried again. It runs once, until `stop`.
  ///
  /// It waits out a server that is away, for any length of time. It fails only for what will not
  /// pass, such as a wrong password, a refused certificate or a key that is not a stream.
  /// Cancellation: cancels the handlers, and takes up to a second to hand their entries back to
  /// the group.
  Task<> run(Handler handler) [[clang::lifetimebound]];

  /// The same, with `stage.call` as the handler. It reads only about as many entries as the stage
  /// has room for. The stage must be running, and its results are discarded.
  template <class Out>
  Task<> run(Stage<Entry, Out>& stage [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return run_with_stage([&stage](const Entry& entry) -> Task<> { co_await stage.call(entry); });
  }

  /// Makes `run` take no more entries, and return once it has finished those that it holds. After
  /// `grace`, the handlers that are left are cancelled and their entries handed back.
  void stop(detail::Delay grace) noexcept;

 private:
  Task<> run_with_stage(Handler call_stage);

  std::unique_ptr<detail::redis::Worker> worker_;
};

}  // namespace leat::redis
