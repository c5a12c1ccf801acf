#include "helpers.hpp"

SIMULATED_TEST(
    "classic clog/scan grows at once, retires first at the seventh scan, then every 5 s") {
  leat::Stage<int> stage({.name = "slow", .tuning = leat::Tuning::classic}, takes(10ms));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const leat::TimePoint start = leat::now();
    for (int item = 0; item < 10; ++item) co_await stage.inject(item);
    co_await leat::sleep(1ns);
    CHECK(stage.stats().workers == 10);
    CHECK(stage.stats().busy == 10);

    std::size_t expected = 10;
    for (auto scan = 35s; expected > 1; scan += 5s) {
      co_await leat::sleep_until(start + scan - 1ns);
      CHECK(stage.stats().workers == expected);
      co_await leat::sleep_until(start + scan + 1ns);
      CHECK(stage.stats().workers == --expected);
    }
    co_await leat::sleep(1h);
    CHECK(stage.stats().workers == 1);
  });
  CHECK(stage.stats().done == 10);
}

SIMULATED_TEST("to classic clog/scan a burst is a clog, even if one worker clears it at once") {
  int clogs = 0;
  leat::Stage<int> stage({.max_workers = 8, .tuning = leat::Tuning::classic}, ignore);
  stage.on_clogged([&] { ++clogs; });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await leat::sleep(1ms);
    co_await feed(stage, 5);
    co_await leat::sleep(1ms);
    CHECK(stage.stats().workers == 5);
    CHECK(clogs == 1);
    co_await feed(stage, 20);
    co_await leat::sleep(1ms);
    CHECK(stage.stats().workers == 8);
  });
}

SIMULATED_TEST("a clog starts the count of quiet scans again") {
  leat::Stage<int> stage({.tuning = leat::Tuning::classic}, takes(10ms));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 3);
    co_await leat::sleep(22s);
    co_await feed(stage, 4);
    co_await leat::sleep(32s);
    CHECK(stage.stats().workers == 4);
    co_await leat::sleep(2s);
    CHECK(stage.stats().workers == 3);
  });
}

SIMULATED_TEST("blocked injectors count as waiting items") {
  leat::Stage<int> stage({.capacity = 1, .tuning = leat::Tuning::classic}, takes(1s));
  leat::Supervisor supervisor(stage);
  const Ints items = first(50);
  const auto put = [&](int item) -> leat::Task<> { co_await stage.inject(item); };
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await leat::when_all(items, put);
    co_await leat::sleep(1ns);
    CHECK(stage.stats().workers == 50);
    CHECK(stage.stats().busy == 50);
  });
}

SIMULATED_TEST("a clog gets a new worker at once, even while busy ones are due to retire") {
  leat::Stage<int> stage({.tuning = leat::Tuning::classic}, takes(1h));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 4);
    co_await leat::sleep(61s);
    co_await stage.inject(4);
    co_await leat::sleep(1ns);
    CHECK(stage.stats().busy == 5);
  });
}
