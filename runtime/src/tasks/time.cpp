#include <string>

#include <fmt/format.h>

#include <leat/runtime/deadline.hpp>
#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>

#include "loop/loop.hpp"

namespace leat {

TimePoint now() noexcept {
  const detail::Loop* loop = detail::Loop::here();
  if (loop != nullptr && loop->virtual_time) return *loop->virtual_time;
  return std::chrono::steady_clock::now();
}

void Deadline::reset(detail::Instant time) noexcept {
  check_loop();
  time_ = time.time;
  for (const auto& subscription : subscriptions_) subscription.alarm->set(time_);
}

Task<> sleep_until(Deadline& deadline) {
  // It may be pushed back between its passing and this task's turn.
  do {
    (void)co_await timeout(deadline, sleep_until(TimePoint::max()));
  } while (!deadline.expired());
}

namespace detail {

TimePoint recent_time() noexcept {
  const Loop* loop = Loop::here();
  return loop != nullptr && loop->slice_began ? *loop->slice_began : now();
}

void Expiry::raise(std::source_location asked_at) const {
  std::string text = fmt::format("Timed::value at {}:{}", asked_at.file_name(), asked_at.line());
  if (place.line() != 0) {
    const double seconds = std::chrono::duration<double>(limit).count();
    const std::string what = seconds < 0   ? "the deadline"
                             : seconds < 1 ? fmt::format("the limit of {:g} ms", seconds * 1000)
                                           : fmt::format("the limit of {:g} s", seconds);
    text += fmt::format(", after {} set at {}:{}", what, place.file_name(), place.line());
  }
  fail(Errc::timed_out, text);
}

void Timer::arm(TimePoint deadline) noexcept {
  disarm();
  deadline_ = deadline;
  // The end of time never comes, and a simulation must not jump to it.
  if (deadline != TimePoint::max()) Loop::here()->timers.add(*this);
}

// Reading the clock is at least a fifth of what a sleep or a timeout costs. So a timer counts from
// the loop's next reading where 100 µs do not matter: if its delay is long, or if it is one of a
// crowd of sleepers.

TimePoint Timer::arm_for_timeout(Delay delay) noexcept {
  constexpr std::chrono::seconds long_delay{1};
  Loop& loop = *Loop::here();
  if (delay.length < long_delay || !loop.slice_began || linked()) return read_clock_and_arm(delay);
  loop.timers.add_undated(*this, delay);
  return delay.after(*loop.slice_began);
}

[[gnu::noinline]] TimePoint Timer::read_clock_and_arm(Delay delay) noexcept {
  Loop& loop = *Loop::here();
  const TimePoint time = now();
  // A sleep under this timeout must not be counted from much later than the timeout is, nor
  // overtake those that began before it.
  loop.sleeps_in_a_row = 0;
  loop.timers.date_undated(time);
  arm(delay.after(time));
  return deadline_;
}

void Timer::arm_for_sleep(Delay delay) noexcept {
  constexpr unsigned exact_sleeps_in_a_row = 8;
  Loop& loop = *Loop::here();
  const bool ends = delay.length != Duration::max();
  if (ends && loop.slice_began && ++loop.sleeps_in_a_row > exact_sleeps_in_a_row) {
    loop.timers.add_undated(*this, delay);
  } else {
    arm(delay.after(now()));
  }
}

void Timer::disarm() noexcept {
  if (linked()) Loop::here()->timers.remove(*this);
}

bool Sleep::start() noexcept {
  Fiber& fiber = this_fiber();
  const Duration given = deadline().time_since_epoch();
  if (!relative_) {
    arm(deadline());
  } else if (given != Duration::zero()) {
    arm_for_sleep(given);
  } else {
    fiber.schedule();
    return false;
  }
  fiber_ = &fiber;
  fiber.park(*this);
  return false;
}

void Sleep::expire() noexcept {
  fiber_->schedule();
}

void Sleep::cancel(Fiber& fiber) noexcept {
  disarm();
  fiber.abort();
}

std::string_view Sleep::describe() const noexcept {
  return linked() ? "the end of a sleep" : "an endless sleep";
}

Alarm::Alarm(Group& group, Deadline* deadline) noexcept : Alarm(group, deadline->time_) {
  deadline->check_loop();
  subscription_.alarm = this;
  deadline->subscriptions_.push_back(subscription_);
}

void Alarm::expire() noexcept {
  group_.cancel_members();
}

}  // namespace detail
}  // namespace leat
