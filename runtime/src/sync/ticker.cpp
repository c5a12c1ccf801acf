#include <leat/runtime/sleep.hpp>
#include <leat/runtime/ticker.hpp>

namespace leat {

Ticker::Ticker(detail::Delay period) : period_(period), next_(period.after(now())) {
  if (period.length == Duration::zero()) {
    detail::fail(Errc::misuse, "the period of a ticker must be more than zero");
  }
}

detail::Shortcut<std::uint64_t, Ticker::Request> Ticker::tick() {
  return detail::Shortcut<std::uint64_t, Request>({*this});
}

std::uint64_t Ticker::take_ticks(TimePoint time) noexcept {
  const auto missed = (time - next_) / period_.length;
  next_ = period_.after(next_ + missed * period_.length);
  return static_cast<std::uint64_t>(missed) + 1;
}

std::optional<std::uint64_t> Ticker::Request::try_now() noexcept {
  const std::optional<Mutex::Guard> turn = ticker.turn_.try_lock();
  const TimePoint time = now();
  if (!turn || time < ticker.next_) return std::nullopt;
  return ticker.take_ticks(time);
}

Task<Result<std::uint64_t>> Ticker::Request::wait() {
  const Mutex::Guard turn = co_await ticker.turn_.lock();
  co_await sleep_until(ticker.next_);
  co_return ticker.take_ticks(now());
}

}  // namespace leat
