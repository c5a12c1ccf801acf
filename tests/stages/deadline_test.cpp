// Calls that have used up their time in the queue.

#include <span>

#include "helpers.hpp"

namespace {

/// Makes `count` calls, one every `gap` and each under `limit`, and gives how many were in time.
leat::Task<int> call_steadily(leat::Stage<int>& stage, int count, leat::Duration gap,
                              leat::Duration limit) {
  int in_time = 0;
  const auto call = [&](int item) -> leat::Task<> {
    const auto outcome = co_await leat::timeout(limit, stage.call(item));
    if (!outcome.timed_out()) ++in_time;
  };
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int item = 0; item < count; ++item) {
      scope.spawn(call, item);
      co_await leat::sleep(gap);
    }
  });
  co_return in_time;
}

}  // namespace

SIMULATED_TEST("at three times its capacity, a stage still answers a third of its calls in time") {
  // Many more wait than the queue has room for.
  leat::Stage<int> stage(fixed(10, 16), takes(30ms));
  leat::Supervisor supervisor(stage);
  const int in_time = co_await supervisor.run(call_steadily(stage, 3000, 1ms, 200ms));
  CHECK(in_time >= 990);
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("a burst that can be served in time is served in order") {
  Ints started;
  leat::Stage<int> stage(fixed(2), [&](int item) {
    started.push_back(item);
    return leat::sleep(10ms);
  });
  leat::Supervisor supervisor(stage);
  const int in_time = co_await supervisor.run(call_steadily(stage, 1000, 1us, 6s));
  CHECK(in_time == 1000);
  CHECK(started == first(1000));
}

SIMULATED_TEST("late calls are never passed over under a key, ordered, one worker or classic") {
  enum class Kind { keyed, ordered, serial, classic };
  for (const Kind kind : {Kind::keyed, Kind::ordered, Kind::serial, Kind::classic}) {
    Ints started;
    leat::Stage<int> stage(
        {.max_workers = kind == Kind::serial ? 1U : 2U,
         .tuning = kind == Kind::classic ? leat::Tuning::classic : leat::Tuning::guarded,
         .ordered = kind == Kind::ordered},
        [&](int item) {
          started.push_back(item);
          return leat::sleep(10ms);
        });
    if (kind == Kind::keyed) stage.key_by([](int /*item*/) { return 0; });
    leat::Supervisor supervisor(stage);
    (void)co_await supervisor.run(call_steadily(stage, 30, 1ms, 100ms));
    CHECK(started.size() > 10);
    CHECK(started == sorted(started));
  }
}

SIMULATED_TEST("a call that was passed over is served if its deadline is moved") {
  leat::Stage<int> stage(fixed(2), takes(60ms));
  leat::Supervisor supervisor(stage);
  leat::Deadline deadline(100ms);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 2);
    const auto [outcome, nothing] =
        co_await leat::when_all(leat::timeout(deadline, stage.call(2)), [&]() -> leat::Task<> {
          co_await feed(stage, 10);
          co_await leat::sleep(90ms);
          deadline.reset(1h);
        });
    CHECK(!outcome.timed_out());
  });
  CHECK(stage.stats().done == 13);
}

SIMULATED_TEST("a deadline reaches a stage through one that passes nothing over") {
  leat::Stage<int> back(fixed(2), takes(100ms));
  leat::Stage<int> front({.tuning = leat::Tuning::classic},
                         [&](int item) -> leat::Task<> { co_await back.call(int{item}); });
  leat::Supervisor supervisor(front, back);
  int in_time = 0;
  const auto call = [&]() -> leat::Task<> {
    const auto outcome = co_await leat::timeout(1s, front.call(0));
    if (!outcome.timed_out()) ++in_time;
  };
  co_await supervisor.run(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int count = 0; count < 1000; ++count) {
      scope.spawn(call);
      co_await leat::sleep(20ms);
    }
  }));
  CHECK(in_time >= 390);
}

SIMULATED_TEST("a timeout outside a shield is no deadline") {
  Ints started;
  leat::Stage<int> stage(fixed(2), [&](int item) {
    started.push_back(item);
    return leat::sleep(60ms);
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 2);
    (void)co_await leat::when_all(leat::timeout(100ms, leat::shield(stage.call(2))),
                                  stage.inject(3));
  });
  CHECK(started == first(4));
}

SIMULATED_TEST("a call is answered while the other outputs of its batch wait for room") {
  const auto copy = [](std::span<int> items) { return Ints(items.begin(), items.end()); };
  leat::Stage<int, int> pairs({}, leat::batched({.size = 2, .linger = 1s}, copy));
  leat::Stage<int> slow(fixed(1, 1), takes(1h));
  pairs.set_next(slow);
  leat::Supervisor supervisor(pairs, slow);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(slow, 2);
    co_await pairs.inject(2);
    const Stopwatch watch;
    const int answer = co_await pairs.call(3);
    CHECK(answer == 3);
    CHECK(watch.elapsed() == 0s);
  });
  CHECK(slow.stats().done == 3);
}

SIMULATED_TEST("late calls make way for other keys, and each key keeps its order") {
  constexpr int keys = 500;
  Ints last(keys, -1);
  leat::Stage<int> stage(fixed(10), [&](int item) {
    CHECK(std::exchange(last[static_cast<std::size_t>(item % keys)], item) < item);
    return leat::sleep(30ms);
  });
  stage.key_by([](int item) { return item % keys; });
  leat::Supervisor supervisor(stage);
  CHECK(co_await supervisor.run(call_steadily(stage, 3000, 1ms, 200ms)) >= 900);
  CHECK(is_balanced(stage.stats()));
}
