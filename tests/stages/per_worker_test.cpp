#include "helpers.hpp"

SIMULATED_TEST("each worker has a handler of its own, which goes when the worker does") {
  Trace closed;
  std::size_t opened = 0;
  leat::Stage<int> stage({.max_workers = 4}, leat::per_worker([&] {
                           ++opened;
                           return [link = Witness(closed, "link"),
                                   own = Overlap()](int /*item*/) mutable -> leat::Task<> {
                             co_await own.stay(10ms);
                             CHECK(own.peak == 1);
                           };
                         }));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 20);
    co_await leat::sleep(2min);
    CHECK(closed.size() == 3);
  });
  CHECK(opened == 4);
  CHECK(closed.size() == 4);
}

SIMULATED_TEST("a factory may wait") {
  Ints seen;
  leat::Stage<int> stage({}, leat::per_worker([&]() -> leat::Task<decltype(collect(seen))> {
                           co_await leat::sleep(1s);
                           co_return collect(seen);
                         }));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 5));
  CHECK(seen == first(5));
}

SIMULATED_TEST("a factory that throws stops everything") {
  Ints dropped;
  leat::Stage<int> stage({.min_workers = 0}, leat::per_worker([]() -> void (*)(int) {
                           throw std::runtime_error("cannot connect");
                         }));
  stage.on_drop(collect(dropped));
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(supervisor.run(feed(stage, 3)));
  CHECK(outcome.message() == "cannot connect");
  CHECK(dropped == first(3));
}

SIMULATED_TEST("a factory that fails only caps growth, and is tried again later") {
  const CapturedLog log;
  std::size_t allowed = 10;
  std::size_t opened = 0;
  int refusals = 0;
  leat::Stage<int> stage({.name = "db", .max_workers = 40}, leat::per_worker([&] {
                           if (opened == allowed) {
                             ++refusals;
                             throw std::runtime_error("too many clients");
                           }
                           ++opened;
                           return takes(10ms);
                         }));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 20'000);
    CHECK(opened == 10);
    CHECK(refusals < 30);
    allowed = 100;
    co_await feed(stage, 15'000);
    CHECK(opened == 40);
  });
  CHECK(stage.stats().done == 35'000);
  REQUIRE(log.lines.size() == 1);
  CHECK(says(log.lines[0], "'db' could not start another worker, and goes on with 10: too many"));
}

SIMULATED_TEST("factories that all fail, however slowly, stop everything") {
  leat::Stage<int> stage({.min_workers = 4}, leat::per_worker([]() -> leat::Task<void (*)(int)> {
                           co_await leat::sleep(1s);
                           throw std::runtime_error("cannot connect");
                         }));
  stage.on_drop(ignore);
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(supervisor.run(feed(stage, 3)));
  CHECK(outcome.message() == "cannot connect");
}

SIMULATED_TEST("a factory that hangs does not hold up the end of the run") {
  int made = 0;
  using Handler = decltype(takes(1ms));
  leat::Stage<int> stage({}, leat::per_worker([&]() -> leat::Task<Handler> {
                           if (++made == 2) co_await leat::sleep(24h);
                           co_return takes(1ms);
                         }));
  const Stopwatch watch;
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 100));
  CHECK(made >= 2);
  CHECK(stage.stats().done == 100);
  CHECK(watch.elapsed() < 1s);
}
