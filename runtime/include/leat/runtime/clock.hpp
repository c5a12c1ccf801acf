#pragma once

#include <chrono>
#include <type_traits>

#include <leat/runtime/detail/compiler.hpp>

namespace leat {

/// The units of all of leat's times. A parameter takes any other `std::chrono` unit as well.
/// Durations saturate at about 292 years, which means never, and a negative one counts as zero.
using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;

/// `std::chrono::steady_clock::now()`, or the virtual time under `simulate`. Safe from any thread.
TimePoint now() noexcept;

namespace detail {

/// `now`, for much less, but behind it by as long as the loop has run tasks without a break. That
/// is about 100 µs at most, unless one of them takes longer by itself.
TimePoint recent_time() noexcept;

/// A `Duration` from any duration: rounded up, and saturated instead of overflowing.
/// A negative one, or one that is not a number, is zero.
struct Delay {
  template <class Rep, class Period>
  constexpr Delay(std::chrono::duration<Rep, Period> given) noexcept {
    if constexpr (std::is_same_v<decltype(given), Duration>) {
      if (given > length) length = given;
      return;
    }
    // A little under the real limit, which a double cannot hold exactly.
    constexpr double longest_seconds = 9.2e9;
    // In the unit that was given, so that no division is left for run time.
    constexpr double longest = longest_seconds * Period::den / Period::num;
    const auto count = static_cast<double>(given.count());
    if (count >= longest) {
      length = Duration::max();
    } else if (count > 0) {
      length = std::chrono::ceil<Duration>(given);
    }
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Delay(Number /*given*/) noexcept {
    static_assert(never<Number>,
                  "a time needs its unit: write 5ms or std::chrono::milliseconds(n)");
  }

  [[nodiscard]] constexpr TimePoint after(TimePoint start) const noexcept {
    return start > TimePoint::max() - length ? TimePoint::max() : start + length;
  }

  Duration length{0};
};

/// A `TimePoint` from a time of any precision, as `Delay` does for durations.
struct Instant {
  template <class Precision>
  constexpr Instant(std::chrono::time_point<std::chrono::steady_clock, Precision> given) noexcept
      : time(Delay(given.time_since_epoch()).length) {}

  TimePoint time;
};

}  // namespace detail
}  // namespace leat
