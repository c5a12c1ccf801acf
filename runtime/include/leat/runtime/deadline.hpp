#pragma once

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/list.hpp>
#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/detail/timer.hpp>

namespace leat {

class Deadline;

namespace detail {

/// Cancels a group when its time comes.
class Alarm final : Timer {
 public:
  Alarm(Group& group, TimePoint time) noexcept : group_(group) { set(time); }
  Alarm(Group& group, Delay delay) noexcept : group_(group) {
    group_.expect_cancellation(arm_for_timeout(delay));
  }
  /// Follows `deadline` wherever it is moved.
  Alarm(Group& group, Deadline* deadline) noexcept;
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  ~Alarm() {
    disarm();
    if (subscription_.linked()) subscription_.unlink();
  }

 private:
  friend Deadline;

  struct Subscription : ListNode {
    Alarm* alarm = nullptr;
  };

  void set(TimePoint time) noexcept {
    group_.expect_cancellation(time);
    arm(time);
  }
  void expire() noexcept override;

  Group& group_;
  Subscription subscription_;
};

}  // namespace detail

/// A time limit that can be moved while `timeout`s wait on it, such as an idle limit that each
/// message pushes back. It must outlive the timeouts that use it. While one waits, it belongs to
/// that loop, and using it from another thread aborts the program.
class Deadline {
 public:
  /// One that never passes, until it is reset.
  Deadline() = default;
  /// One that passes after a `std::chrono` duration, or at a time on the clock of `leat::now()`.
  explicit Deadline(detail::Delay from_now) noexcept : time_(from_now.after(now())) {}
  explicit Deadline(detail::Instant time) noexcept : time_(time.time) {}

  /// Moves the deadline, earlier or later. A timeout that has already fired stays fired.
  void reset(detail::Delay from_now) noexcept { reset(from_now.after(now())); }
  void reset(detail::Instant time) noexcept;

  /// When it passes: `TimePoint::max()` for never.
  [[nodiscard]] TimePoint time() const noexcept { return time_; }
  /// True once that time has come.
  [[nodiscard]] bool expired() const noexcept { return now() >= time_; }

 private:
  friend detail::Alarm;

  void check_loop() noexcept { tie_.check(!subscriptions_.empty(), "a leat::Deadline"); }

  TimePoint time_ = TimePoint::max();
  detail::LoopTie tie_;
  detail::List<detail::Alarm::Subscription> subscriptions_;
};

}  // namespace leat
