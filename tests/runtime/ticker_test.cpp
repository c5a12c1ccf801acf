#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a 100 ms ticker with 30 ms of work does not drift") {
  const Stopwatch watch;
  leat::Ticker ticker(100ms);
  for (int tick = 1; tick <= 1000; ++tick) {
    const auto periods = co_await ticker.tick();
    CHECK(periods == 1);
    CHECK(watch.elapsed() == tick * 100ms);
    co_await leat::sleep(30ms);
  }
}

SIMULATED_TEST("missed ticks are merged into one, and the next is on time") {
  const Stopwatch watch;
  leat::Ticker ticker(100ms);
  co_await leat::sleep(350ms);
  const auto periods = co_await ticker.tick();
  CHECK(periods == 3);
  CHECK(watch.elapsed() == 350ms);
  co_await ticker.tick();
  CHECK(watch.elapsed() == 400ms);
}

SIMULATED_TEST("each tick goes to one waiter, and a cancelled wait takes none") {
  const Stopwatch watch;
  leat::Ticker ticker(100ms);
  const auto wait = [&](leat::Duration expected) -> leat::Task<> {
    co_await ticker.tick();
    CHECK(watch.elapsed() == expected);
  };
  co_await leat::when_all(leat::timeout(50ms, ticker.tick()), wait(100ms), wait(200ms));
}

TEST_CASE("a ticker needs a period") {
  CHECK(error_of([] { leat::Ticker ticker(0s); }) == leat::Errc::misuse);
}
