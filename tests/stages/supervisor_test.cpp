#include "helpers.hpp"

SIMULATED_TEST("run gives the body's result, once every stage has drained") {
  leat::Stage<int> last(fixed(1), takes(1s));
  leat::Stage<int> early({}, [&](int item) -> leat::Task<> {
    co_await leat::sleep(1s);
    co_await last.inject(item);
  });
  leat::Supervisor supervisor(last, early);
  const Stopwatch watch;
  const int result = co_await supervisor.run([&]() -> leat::Task<int> {
    co_await feed(early, 3);
    co_return 7;
  });
  CHECK(result == 7);
  CHECK(watch.elapsed() == 4s);
  CHECK(last.stats().done == 3);
}

SIMULATED_TEST("what a body that throws had injected is still handled") {
  leat::Stage<int> stage(fixed(1), takes(1s));
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 3);
    throw std::runtime_error("no more input");
  }));
  CHECK(outcome.message() == "no more input");
  CHECK(stage.stats().done == 3);
}

SIMULATED_TEST("items that came before run are handled") {
  Ints seen;
  leat::Stage<int> stage({.min_workers = 0}, collect(seen));
  leat::Supervisor supervisor(stage);
  co_await feed(stage, 5);
  co_await supervisor.run([] {});
  CHECK(seen == first(5));
}

SIMULATED_TEST("a stage may be added while the supervisor runs, and while it drains") {
  Ints seen;
  leat::Supervisor supervisor;
  leat::Stage<int> in_drain({}, collect(seen));
  leat::Stage<int> in_body({}, [&](int item) -> leat::Task<> {
    co_await leat::sleep(1s);
    supervisor.add(in_drain);
    co_await in_drain.inject(item);
  });
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await leat::sleep(1h);
    supervisor.add(in_body);
    co_await in_body.inject(5);
  });
  CHECK(seen == Ints{5});
  CHECK(supervisor.report().stages.size() == 2);
}

SIMULATED_TEST("cancelling run gives queued items to on_drop, and wakes injectors") {
  Ints dropped;
  leat::Stage<int> stage(fixed(2, 3), [](int /*item*/) { return forever(); });
  stage.on_drop(collect(dropped));
  leat::Supervisor supervisor(stage);
  const auto [ran, fed] = co_await leat::when_all(leat::timeout(1s, supervisor.run(forever())),
                                                  leat::attempt(feed(stage, 10)));
  CHECK(ran.timed_out());
  CHECK(fed.error() == leat::Errc::closed);
  CHECK(dropped == Ints{2, 3, 4});
  CHECK(stage.stats().dropped == 5);
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("undelivered outputs count as dropped, and drops that nobody sees are logged") {
  const CapturedLog log;
  leat::Stage<int, int> source(fixed(1), identity);
  leat::Stage<int> stuck({.name = "stuck", .capacity = 2, .max_workers = 1},
                         [](int /*item*/) { return forever(); });
  source.set_next(stuck);
  source.on_drop(ignore);
  leat::Supervisor supervisor(source, stuck);
  (void)co_await leat::timeout(1s, supervisor.run(feed(source, 10)));
  CHECK(source.stats().done == 3);
  CHECK(source.stats().dropped == 7);
  CHECK(stuck.stats().dropped == 3);
  REQUIRE(log.lines.size() == 1);
  CHECK(says(log.lines[0], "'stuck' dropped 2"));
}

SIMULATED_TEST("an on_drop that throws while the stage stops still gets the other items") {
  const CapturedLog log;
  Ints dropped;
  leat::Stage<int> stage(fixed(1), [](int /*item*/) { return forever(); });
  stage.on_drop([&](int item) {
    dropped.push_back(item);
    if (item == 1) throw std::runtime_error("disk full");
  });
  leat::Supervisor supervisor(stage);
  (void)co_await leat::timeout(1s, supervisor.run(feed(stage, 4)));
  CHECK(dropped == Ints{1, 2, 3});
  CHECK(any_says(log.lines, "disk full"));
}

TEST_CASE("the items of a stage that never ran go to on_drop") {
  Ints dropped;
  leat::Stage<int> stage({}, ignore);
  stage.on_drop(collect(dropped));
  {
    const leat::Supervisor supervisor(stage);
    CHECK(stage.try_inject(1));
  }
  CHECK(dropped == Ints{1});
  CHECK(is_balanced(stage.stats()));
}

TEST_CASE("a stage that is stuck for good is a deadlock to simulate, which names it") {
  const auto stuck = []() -> leat::Task<> {
    leat::Event never;
    leat::Stage<int> stage({.name = "stuck", .capacity = 1, .max_workers = 40},
                           [&](int /*item*/) { return never.wait(); });
    stage.on_drop(ignore);
    leat::Supervisor supervisor(stage);
    co_await supervisor.run(feed(stage, 100));
  };
  CHECK_THROWS_WITH(leat::simulate(stuck), doctest::Contains("room in stage 'stuck'"));
}
