#pragma once

#include <string_view>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/timer.hpp>

namespace leat {

namespace detail {

struct [[nodiscard("write co_await")]] Yield : Operation<Yield> {
  static bool begin() noexcept {
    Fiber& fiber = this_fiber();
    if (fiber.cancelled()) [[unlikely]] {
      fiber.abort();
    } else {
      fiber.schedule();
    }
    return false;
  }
};

class [[nodiscard("write co_await")]] Sleep final : public Operation<Sleep>, Wait, Timer {
 public:
  // Until it starts, the timer's deadline holds the time that was given.
  explicit Sleep(Delay delay) noexcept : Timer(TimePoint(delay.length)), relative_(true) {}
  explicit Sleep(Instant until) noexcept : Timer(until.time), relative_(false) {}

  bool start() noexcept;

 private:
  void expire() noexcept override;
  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;

  // Before and after it starts. This is in the frame of every task that sleeps, so its size counts.
  union {
    bool relative_;
    Fiber* fiber_;
  };
};

}  // namespace detail

/// Lets the other tasks that are ready have a turn. Cancellation: stops the task.
inline detail::Yield yield() noexcept {
  return {};
}

/// Waits for at least `duration`, which is any `std::chrono` duration, from when it is awaited.
/// With zero or less it is `yield`. Timers have a resolution of 66 µs, and are never early.
/// When more than 8 tasks begin to sleep in a row, the later ones count from the loop's next
/// reading of the clock, which is usually within 100 µs. `sleep_until` is always exact.
/// Cancellation: stops the task at once.
inline detail::Sleep sleep(detail::Delay duration) noexcept {
  return detail::Sleep(duration);
}

/// Waits until `leat::now()` has reached `time`. Cancellation: stops the task at once.
inline detail::Sleep sleep_until(detail::Instant time) noexcept {
  return detail::Sleep(time);
}

}  // namespace leat
