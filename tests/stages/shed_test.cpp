#include <stdexcept>
#include <utility>

#include "helpers.hpp"

namespace {

leat::StageOptions shedding() {
  return {.name = "busy", .max_workers = 1, .shed_after = 20ms};
}

}  // namespace

SIMULATED_TEST("a burst that drains by itself is not shed") {
  leat::Stage<int> stage(shedding(), takes(1ms));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 80));
  CHECK(stage.stats().done == 80);
}

SIMULATED_TEST("at twice its capacity, a stage sheds half and answers the rest in time") {
  leat::Stage<int> stage(shedding(), takes(1ms));
  leat::Supervisor supervisor(stage);
  int in_time = 0;
  std::uint64_t shed = 0;
  const auto ask = [&]() -> leat::Task<> {
    const Stopwatch watch;
    const auto outcome = co_await leat::attempt(stage.call(0));
    if (outcome && watch.elapsed() <= 30ms) ++in_time;
    if (outcome.error() == leat::Errc::overloaded) ++shed;
  };
  co_await supervisor.run(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int call = 0; call < 6000; ++call) {
      scope.spawn(ask);
      co_await leat::sleep(500us);
    }
  }));
  CHECK(in_time > 2700);
  CHECK(stage.stats().dropped == shed);
  CHECK(stage.stats().done + shed == 6000);
}

SIMULATED_TEST("shed items go to on_drop, even while no worker comes to the queue") {
  for (const bool keyed : {false, true}) {
    Ints dropped;
    leat::Stage<int> stage(shedding(), takes(1h));
    if (keyed) stage.key_by([](int item) { return item % 2; });
    stage.on_drop(collect(dropped));
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      co_await feed(stage, 5);
      co_await leat::sleep(200ms);
      CHECK(sorted(dropped) == Ints{1, 2, 3, 4});
    });
    CHECK(stage.stats().done == 1);
  }
}

SIMULATED_TEST("without shed_after, nothing is dropped however long it waits") {
  leat::Stage<int> stage(fixed(1, 2), takes(1h));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 10));
  CHECK(stage.stats().done == 10);
}

SIMULATED_TEST("shed_after does not lengthen the pause before a retry") {
  int runs = 0;
  leat::Stage<int> stage({.shed_after = 2s, .retry = {.attempts = 3}}, [&](int) -> leat::Task<> {
    co_await leat::sleep(5ms);
    if (++runs < 3) throw std::runtime_error("failed");
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const Stopwatch watch;
    co_await stage.call(0);
    // Three attempts, and pauses of 100 ms and 200 ms that may each be half as long again.
    CHECK(watch.elapsed() >= 315ms);
    CHECK(watch.elapsed() <= 465ms);
  });
}

SIMULATED_TEST("a stage that sheds goes on as soon as the backend's delay is over") {
  bool has_refused = false;
  leat::Stage<int> stage({.max_workers = 1, .shed_after = 1s}, [&](int) -> leat::Task<> {
    if (!std::exchange(has_refused, true)) throw leat::Overloaded(100ms);
    co_await leat::sleep(10ms);
  });
  leat::Supervisor supervisor(stage);
  const Stopwatch watch;
  co_await supervisor.run(feed(stage, 50));
  CHECK(watch.elapsed() <= 650ms);
  CHECK(stage.stats().done == 50);
  CHECK(stage.stats().dropped == 0);
}
