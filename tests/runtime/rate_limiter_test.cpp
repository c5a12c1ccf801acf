#include <cmath>
#include <cstdint>

#include <leat/runtime/diagnostics.hpp>

#include "support/loops.hpp"

using namespace support;

SIMULATED_TEST("a rate limiter gives its burst at once, and then its rate, in order") {
  leat::RateLimiter limiter(10, 3);
  const Stopwatch watch;
  const auto times = co_await leat::when_all(Ints(6), [&](int) -> leat::Task<int> {
    co_await limiter.acquire();
    co_return static_cast<int>(watch.elapsed() / 1ms);
  });
  CHECK(times == Ints{0, 0, 0, 100, 200, 300});
}

SIMULATED_TEST("an idle rate limiter saves up no more than its burst") {
  leat::RateLimiter limiter(3, 7);
  for (int round = 0; round < 2; ++round) {
    int granted = 0;
    while (limiter.try_acquire()) ++granted;
    CHECK(granted == 7);
    co_await leat::sleep(1h);
  }
}

SIMULATED_TEST("a rate that is no whole number of nanoseconds a token is kept") {
  leat::RateLimiter limiter(3e8, 3000);
  co_await limiter.acquire(3000);
  const Stopwatch watch;
  for (int token = 0; token < 3000; ++token) co_await limiter.acquire();
  CHECK(watch.elapsed() == 10us);
}

SIMULATED_TEST("a large request is not overtaken, and uses no token if it is cancelled") {
  leat::RateLimiter limiter(1, 5);
  co_await limiter.acquire(5);
  const Stopwatch watch;
  co_await leat::when_all(leat::timeout(3s, limiter.acquire(5)), [&]() -> leat::Task<> {
    co_await leat::sleep(2s);
    CHECK_FALSE(limiter.try_acquire());
    co_await limiter.acquire();
  });
  CHECK(watch.elapsed() == 3s);
  CHECK(limiter.try_acquire(2));
  CHECK_FALSE(limiter.try_acquire());
}

SIMULATED_TEST("a rate limiter refuses what it could never grant") {
  CHECK(error_of([] { leat::RateLimiter limiter(0); }) == leat::Errc::misuse);
  CHECK(error_of([] { leat::RateLimiter limiter(NAN); }) == leat::Errc::misuse);
  CHECK(error_of([] { leat::RateLimiter limiter(1, 0); }) == leat::Errc::misuse);
  leat::RateLimiter limiter(1, 5);
  const auto too_many = co_await leat::attempt(limiter.acquire(6));
  CHECK(too_many.error() == leat::Errc::misuse);
}

LOOPS_TEST(1, "one task reaches a rate that is finer than the timers, with a burst of one") {
  leat::RateLimiter limiter(100'000);
  const Stopwatch watch;
  const std::uint64_t turns_before = leat::loop_stats().front().turns;
  for (int token = 0; token < 2000; ++token) co_await limiter.acquire();
  // Timers tick every 66 µs, which is worth 6.6 tokens, so the task sleeps about 300 times at most,
  // on any machine. If the tokens of a late timer were lost, it would sleep 1,000 times.
  CHECK(leat::loop_stats().front().turns - turns_before < 600);
  CHECK(watch.elapsed() > 19ms);
}
