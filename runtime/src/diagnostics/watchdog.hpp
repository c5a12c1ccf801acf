#pragma once

// A thread that warns of a loop whose turn does not end. It looks a few times in each threshold
// while any loop works, and sleeps without a timer once all are idle, until one has work again.
//
// Linux counts references on every call with a descriptor once two threads share a table of them,
// which costs a lone epoll loop about 4%. So the thread has a table of its own, with only standard
// error in it, unless the program has given the log a sink, which may need any descriptor.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "loop/loop.hpp"

namespace leat::detail {

class Watchdog : public ListNode {
 public:
  /// Every loop of `cluster` must run for as long as this lives. It does nothing if `threshold` is
  /// not positive, or if its thread cannot start: a program is better off unwatched than stopped.
  Watchdog(Cluster& cluster, Duration threshold);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// From now on, every watchdog's thread has the program's descriptors.
  static void share_descriptors();

 private:
  /// One turn of a loop, from when it was first seen.
  struct Hold {
    std::uint64_t turn = 0;
    Duration length{};
    /// The thread's processor time at the last look.
    Duration cpu{};
    /// Its length when it was last blamed on a task, and on which. A turn runs many tasks, so the
    /// one that never lets go may come after one that was only slow.
    Duration blamed_at{};
    std::string task_name{};
  };

  struct LastWarning {
    TimePoint warned_at;
    std::size_t unreported = 0;
  };

  void start(bool shares_descriptors);
  void stop() noexcept;
  void run() noexcept;
  /// False when it is time to stop.
  bool wait_for_next_look();
  void look_at(const Loop& loop, std::optional<Hold>& hold);
  void warn(const Loop& loop, const Hold& hold, bool blocked);

  Cluster& cluster_;
  const Duration threshold_;
  const Duration interval_;
  std::vector<std::optional<Hold>> holds_;
  /// By name.
  std::map<std::string, LastWarning> last_warnings_;
  /// Guarded by the wake-up's mutex.
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace leat::detail
