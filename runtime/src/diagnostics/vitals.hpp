#pragma once

// What other threads can see of a loop without asking it: the source of `LoopStats`, and the pulse
// that the watchdog takes. The loop writes here once a turn and around each sleep, never for a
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

/// How a loop that rises wakes its runtime's watchdog.
struct WatchdogWakeup {
  std::mutex mutex;
  std::condition_variable bell;
};

class Vitals {
 public:
  /// Marks a hold that is leat's own doing, and no stall, for its own lifetime.
  class Excuse {
   public:
    explicit Excuse(Vitals& vitals) noexcept;
    Excuse(const Excuse&) = delete;
    Excuse& operator=(const Excuse&) = delete;
    ~Excuse();

   private:
    Vitals& vitals_;
  };

  explicit Vitals(WatchdogWakeup& watchdog_wakeup) noexcept : wakeup_(watchdog_wakeup) {}

  // For the loop's thread.
  /// Before any other thread looks.
  void open() noexcept;
  void count_turn() noexcept { turns_.add_one(); }
  /// These two go around each wait for work.
  void rest(TimePoint time) noexcept;
  void rise(TimePoint time) noexcept;

  // For any thread, while the loop runs.
  [[nodiscard]] std::uint64_t turns() const noexcept { return turns_.value(); }
  /// False while it rests or is excused.
  [[nodiscard]] bool at_work() const noexcept;
  [[nodiscard]] Duration cpu_time() const noexcept;
  /// Whether its thread waits inside the kernel, and not for a processor or a debugger.
  [[nodiscard]] bool is_blocked() const noexcept;
  /// Where its thread notes the running fiber. Only `peek` may read that.
  [[nodiscard]] Fiber* const* running_fiber() const noexcept { return running_fiber_; }

  /// If it rests, makes its next `rise` ring the wake-up's bell. Called under the wake-up's mutex.
  bool ring_on_rising() noexcept;

  /// All but the loop's name. For one thread at a time.
  LoopStats read() noexcept;

 private:
  enum class State : std::uint8_t { working, excused, resting, unwatched };

  WatchdogWakeup& wakeup_;
  Tally turns_;
  // Relaxed throughout: each of these is read for its own sake, and the mutex orders the bell.
  std::atomic<State> state_{State::working};
  /// At rest, the busy time so far. At work, that less the time of rising, which is negative: so
  /// one load gives a reader both.
  std::atomic<Duration> busy_{};

  // Fixed by `open`.
  pid_t thread_ = 0;
  clockid_t cpu_clock_ = 0;
  Fiber* const* running_fiber_ = nullptr;
  const Tally* system_calls_ = nullptr;
  std::uint64_t system_calls_before_ = 0;
  Duration cpu_before_{};
  TimePoint opened_;

  Duration busy_last_read_{};
};

}  // namespace leat::detail
