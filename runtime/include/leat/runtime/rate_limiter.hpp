#pragma once

#include <chrono>
#include <cstddef>
#include <limits>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/shortcut.hpp>
#include <leat/runtime/mutex.hpp>

namespace leat {

/// A token bucket, which starts full. Waiters are served strictly in order.
/// It is safe from any loop, and from plain threads. It must outlive its waits.
///
/// A high rate is reached whatever the burst: when a waiter's timer is late, the tokens of that
/// delay, up to a millisecond's worth, can be taken at once.
class RateLimiter {
  struct Request {
    bool try_now() noexcept { return limiter.try_acquire(count); }
    Task<Result<>> wait();
    RateLimiter& limiter;
    std::size_t count;
  };

 public:
  /// Gains `per_second` tokens a second, and holds at most `burst`.
  /// Fails with `Errc::misuse` unless both are positive.
  explicit RateLimiter(double per_second, std::size_t burst = 1);

  /// Waits for `count` tokens, and uses them. Fails with `Errc::misuse` if that is over the burst.
  /// Cancellation: a wait that does not return has used none.
  detail::Shortcut<void, Request> acquire(std::size_t count = 1) [[clang::lifetimebound]];

  /// False if there are too few tokens, or if a task waits.
  [[nodiscard]] bool try_acquire(std::size_t count = 1) noexcept;

 private:
  /// Fractions of a nanosecond are kept, since rounding each token's share would bend a high rate.
  using Exact = std::chrono::duration<long double, std::nano>;

  // These two need the lock.
  [[nodiscard]] TimePoint time_of(std::size_t count) const noexcept;
  void take(std::size_t count, TimePoint time) noexcept;

  Exact per_token_;
  std::size_t burst_;
  /// Held by the first waiter, which sleeps on its own loop.
  Mutex turn_;
  detail::Lock lock_;
  std::size_t waiting_ = 0;
  /// The bucket holds what it has gained since this time, up to the burst.
  Exact empty_at_{-std::numeric_limits<long double>::infinity()};
  /// How late the last sleeper woke. The bucket holds that time's tokens beyond the burst, until it
  /// has been full for a millisecond.
  Duration lateness_{};
};

}  // namespace leat
