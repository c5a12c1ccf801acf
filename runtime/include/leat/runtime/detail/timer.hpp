#pragma once

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/list.hpp>

namespace leat::detail {

/// A callback on this thread's loop. It must be disarmed or have expired before it is destroyed.
class Timer : public ListNode {
 public:
  /// Replaces any earlier deadline. A timer never expires early, nor inside this call.
  void arm(TimePoint deadline) noexcept;
  /// The same, for `delay` from now, and gives about when that is. A long delay is counted from the
  /// loop's next reading of the clock.
  TimePoint arm_for_timeout(Delay delay) noexcept;
  /// Arms a timer that is not armed, for `delay` from now. When many sleeps begin in a row, all but
  /// the first few are counted from the loop's next reading of the clock.
  void arm_for_sleep(Delay delay) noexcept;
  /// Does nothing to a timer that is not armed.
  void disarm() noexcept;

  [[nodiscard]] TimePoint deadline() const noexcept { return deadline_; }

  /// Runs no user code: it wakes or cancels fibers.
  virtual void expire() noexcept = 0;

 protected:
  Timer() = default;
  explicit Timer(TimePoint deadline) noexcept : deadline_(deadline) {}
  Timer(const Timer&) = default;
  ~Timer() = default;

 private:
  friend class TimerWheel;

  TimePoint read_clock_and_arm(Delay delay) noexcept;

  TimePoint deadline_;
};

}  // namespace leat::detail
