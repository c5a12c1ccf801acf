#include <algorithm>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/rate_limiter.hpp>
#include <leat/runtime/sleep.hpp>

namespace leat {
namespace {

/// A waiter that wakes this late is counted as on time, so that late timers do not lower the rate.
/// A longer stall earns nothing, or the whole line would be let through at once after it.
constexpr std::chrono::milliseconds forgiven_lateness{1};

}  // namespace

RateLimiter::RateLimiter(double per_second, std::size_t burst) : burst_(burst) {
  // Written so that a rate which is not a number is refused too.
  if (!(per_second > 0) || burst == 0) {
    detail::fail(Errc::misuse,
                 fmt::format("a rate limiter needs a positive rate and burst, not {} and {}",
                             per_second, burst));
  }
  per_token_ = Exact(std::chrono::seconds(1)) / per_second;
}

detail::Shortcut<void, RateLimiter::Request> RateLimiter::acquire(std::size_t count) {
  return detail::Shortcut<void, Request>({*this, count});
}

bool RateLimiter::try_acquire(std::size_t count) noexcept {
  const detail::Guard guard(lock_);
  const TimePoint time = now();
  if (count > burst_ || waiting_ > 0 || time < time_of(count)) return false;
  take(count, time);
  return true;
}

TimePoint RateLimiter::time_of(std::size_t count) const noexcept {
  // Delay rounds up. Taking half off makes that the nearest, so rounding errors cause no wait.
  return TimePoint(detail::Delay(empty_at_ + per_token_ * count - Exact(0.5L)).length);
}

void RateLimiter::take(std::size_t count, TimePoint time) noexcept {
  const Exact full_if_empty_at = time.time_since_epoch() - per_token_ * burst_;
  if (empty_at_ < full_if_empty_at - forgiven_lateness) lateness_ = {};
  empty_at_ = std::max(empty_at_, full_if_empty_at - lateness_) + per_token_ * count;
}

Task<Result<>> RateLimiter::Request::wait() {
  if (count > limiter.burst_) {
    co_return detail::Error(
        Errc::misuse, fmt::format("acquire {} tokens from a rate limiter whose burst is {}", count,
                                  limiter.burst_));
  }
  // Being counted keeps later arrivals behind this one.
  {
    const detail::Guard guard(limiter.lock_);
    ++limiter.waiting_;
  }
  const detail::OnExit leave([this] {
    const detail::Guard guard(limiter.lock_);
    --limiter.waiting_;
  });
  const TimePoint arrived = now();
  const Mutex::Guard turn = co_await limiter.turn_.lock();
  // Nobody else takes tokens while this one is counted and has the turn, so the time holds.
  const TimePoint due = [&] {
    const detail::Guard guard(limiter.lock_);
    return limiter.time_of(count);
  }();
  const bool sleeps = due > now();
  if (sleeps) co_await sleep_until(due);

  const detail::Guard guard(limiter.lock_);
  const TimePoint time = now();
  const TimePoint counted_at = std::max({arrived, due, time - forgiven_lateness});
  limiter.take(count, counted_at);
  if (sleeps) limiter.lateness_ = time - counted_at;
  co_return {};
}

}  // namespace leat
