#include <cstddef>
#include <vector>

#include <leat/stages.hpp>

#include "support/tasks.hpp"

namespace {

leat::Task<> take_10ms(int /*item*/) {
  co_await leat::sleep(10ms);
}

}  // namespace

SIMULATED_TEST(
    "classic clog/scan grows at once, retires first at the seventh scan, then every 5 s") {
  leat::Stage<int> stage({.name = "slow", .tuning = leat::Tuning::classic}, take_10ms);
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
