#include "attempt_lock.hpp"

#include <chrono>
#include <utility>

#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::detail::redis {

Task<AttemptLock::Guard> AttemptLock::lock_alone(Duration& patience) {
  constexpr std::chrono::milliseconds between_looks(100);
  while (true) {
    const TimePoint oldest = running_.empty() ? now() : running_.front().began_;
    const TimePoint deadline = Delay(patience).after(oldest);
    if (now() < deadline) {
      Timed<Guard> guard = co_await timeout(deadline, mutex_.lock());
      if (!guard.timed_out()) co_return std::move(guard).value();
    }
    // Holding the others up is of no use until the slow attempt has ended.
    const TimePoint gives_up = Delay(patience).after(now());
    while (!running_.empty() && running_.front().began_ <= oldest) {
      if (now() >= gives_up) co_return co_await mutex_.lock_shared();
      co_await sleep(between_looks);
    }
    patience = doubled(patience);
  }
}

}  // namespace leat::detail::redis
