#pragma once

// What other threads can see of a loop without asking it: the source of `LoopStats`, and what
// the watchdog looks at. The loop writes here once a turn and around each sleep, never for a
// task.

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <ctime>
#include <mutex>

#include <leat/runtime/detail/system_calls.hpp>
#include <leat/runtime/detail/this_thread.hpp>
#include <leat/runtime/diagnostics.hpp>

namespace leat::detail {

/// How a loop that stops idling wakes its runtime's watchdog.
struct WatchdogWakeup {
  std::mutex mutex;
  std::condition_variable changed;
};

class LoopActivity {
 public:
  /// While one of these lives, leat itself is holding the loop, and the watchdog reports no stall.
  class ExpectedHold {
   public:
    explicit ExpectedHold(LoopActivity& activity) noexcept;
    ExpectedHold(const ExpectedHold&) = delete;
    ExpectedHold& operator=(const ExpectedHold&) = delete;
    ~ExpectedHold();

   private:
    LoopActivity& activity_;
  };

  explicit LoopActivity(WatchdogWakeup& watchdog_wakeup) noexcept : wakeup_(watchdog_wakeup) {}

  // For the loop's thread.
  /// Before any other thread looks.
  void open() noexcept;
  void count_turn() noexcept { turns_.add_one(); }
  /// These two go around each wait for work.
  void begin_idle(TimePoint time) noexcept;
  void end_idle(TimePoint time) noexcept;

  // For any thread, while the loop runs.
  [[nodiscard]] std::uint64_t turns() const noexcept { return turns_.value(); }
  /// False while it idles, or has an `ExpectedHold`.
  [[nodiscard]] bool at_work() const noexcept;
  [[nodiscard]] Duration cpu_time() const noexcept;
  /// Whether its thread waits inside the kernel, and not for a processor or a debugger.
  [[nodiscard]] bool is_blocked() const noexcept;
  /// Where its thread notes the running fiber. Only `peek` may read that.
  [[nodiscard]] Fiber* const* running_fiber() const noexcept { return running_fiber_; }

  /// If it idles, makes its next `end_idle` notify the watchdog. Called under the wake-up's mutex.
  bool notify_when_busy() noexcept;

  /// All but the loop's name. For one thread at a time.
  LoopStats read() noexcept;

 private:
  enum class State : std::uint8_t { working, expected_hold, idle, unwatched };

  WatchdogWakeup& wakeup_;
  SingleWriterCount turns_;
  // Relaxed throughout: each of these is read for its own sake, and the mutex orders the wake-up.
  std::atomic<State> state_{State::working};
  /// While it idles, the busy time so far. While it works, that less the time at which it began,
  /// which is negative. So one load tells a reader both the state and the time.
  std::atomic<Duration> busy_{};

  // Fixed by `open`.
  pid_t thread_ = 0;
  clockid_t cpu_clock_ = 0;
  Fiber* const* running_fiber_ = nullptr;
  const SingleWriterCount* system_calls_ = nullptr;
  std::uint64_t system_calls_before_ = 0;
  Duration cpu_before_{};
  TimePoint opened_;

  Duration busy_last_read_{};
};

}  // namespace leat::detail
