#include <exception>
#include <optional>

#include "helpers.hpp"

SIMULATED_TEST("ordered outputs leave in input order, past filtered and failed items") {
  Ints seen;
  Overlap overlap;
  leat::Stage<int, int> stage({.ordered = true}, [&](int item) -> leat::Task<std::optional<int>> {
    co_await overlap.stay((1 + item * 7 % 11) * 1ms);
    if (item % 3 == 1) throw std::runtime_error("failed");
    co_return item % 3 == 0 ? std::optional(item / 3) : std::nullopt;
  });
  leat::Stage<int> sink(fixed(1, 2), collect(seen));
  stage.on_error([](std::exception_ptr /*error*/) {});
  stage.set_next(sink);
  leat::Supervisor supervisor(stage, sink);
  co_await supervisor.run(feed(stage, 600));
  CHECK(seen == first(200));
  CHECK(overlap.peak > 10);
}

SIMULATED_TEST("at most max_workers outputs are held back behind a slow item") {
  int started = 0;
  leat::Stage<int, int> stage({.max_workers = 8, .ordered = true}, [&](int item) {
    ++started;
    return value_after(item == 0 ? 1min : 1ms, item);
  });
  leat::Stage<int> sink({}, ignore);
  stage.set_next(sink);
  leat::Supervisor supervisor(stage, sink);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 100);
    co_await leat::sleep(59s);
    CHECK(started == 8);
    CHECK(sink.stats().accepted == 0);
  });
  CHECK(sink.stats().done == 100);
}

TEST_CASE("no output overtakes an item whose error stops the stage") {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    leat::simulate({.seed = seed}, []() -> leat::Task<> {
      leat::Stage<int, int> stage({.ordered = true}, [](int item) -> leat::Task<int> {
        co_await leat::sleep(item == 0 ? 1ms : 2ms);
        if (item == 1) throw std::runtime_error("failed");
        co_return item;
      });
      leat::Stage<int> sink({}, ignore);
      stage.set_next(sink);
      leat::Supervisor supervisor(stage, sink);
      (void)co_await leat::attempt(supervisor.run(feed(stage, 20)));
      CHECK(sink.stats().accepted == 1);
      CHECK(stage.stats().dropped == 18);
    });
  }
}
