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
