#include <exception>
#include <span>

#include "helpers.hpp"

SIMULATED_TEST("an on_error that returns a task is awaited, for every item of a burst") {
  Ints letters;
  Ints handled;
  leat::Stage<int> dead(fixed(1, 2), collect(letters));
  leat::Stage<int> send(fixed(1), [&](int& item) {
    if (item % 2 == 1) throw std::runtime_error("refused");
    handled.push_back(item / 2);
  });
  send.on_error([&](std::exception_ptr /*error*/, int& item) -> leat::Task<> {
    co_await dead.inject(item / 2);
  });
  leat::Supervisor supervisor(send, dead);
  co_await supervisor.run(feed(send, 5000));
  CHECK(letters == first(2500));
  CHECK(handled == first(2500));
  CHECK(send.stats().failed == 2500);
}

SIMULATED_TEST("an awaited on_error that throws, or is cancelled, leaves the counts balanced") {
  for (const bool throws : {true, false}) {
    leat::Stage<int> stage(fixed(1), [](int /*item*/) { return throw_after(1ms, "handler"); });
    stage.on_error([&](const std::exception_ptr& /*error*/) {
      return throw_after(throws ? 1ms : 1h, "on_error");
    });
    stage.on_drop(ignore);
    leat::Supervisor supervisor(stage);
    const auto outcome = co_await leat::attempt(leat::timeout(1s, supervisor.run(feed(stage, 5))));
    CHECK(static_cast<bool>(outcome) != throws);
    CHECK(stage.stats().failed == 1);
    CHECK(is_balanced(stage.stats()));
  }
}

TEST_CASE("a second set_next, and an on_error that threads could not await, are refused") {
  leat::Stage<int, int> stage({.runs_on = leat::RunsOn::threads}, identity);
  leat::Stage<int> sink({}, ignore);
  stage.set_next(sink);
  CHECK(says(misuse_in([&] { stage.set_next(sink); }), "set_next(a, b)"));
  const auto waits = [](const std::exception_ptr& /*error*/) { return leat::sleep(1ms); };
  CHECK(says(misuse_in([&] { stage.on_error(waits); }), "blocking_inject"));
}

SIMULATED_TEST("on_drain follows set_next, and the stages drain between two") {
  int sum = 0;
  int doubled = 0;
  Ints stored;
  leat::Stage<int> store({}, collect(stored));
  leat::Stage<int, int> twice({}, [&](int item) -> leat::Task<std::optional<int>> {
    doubled += 2 * co_await value_after(1s, item);
    co_return std::nullopt;
  });
  leat::Stage<int, int> add({}, [&](int item) {
    sum += item;
    return std::optional<int>();
  });
  add.set_next(twice);
  twice.set_next(store);
  add.on_drain([&] { return twice.inject(sum); });
  twice.on_drain([&]() -> leat::Task<> { co_await store.inject(doubled); });
  store.on_drain([&] { stored.push_back(-1); });
  leat::Supervisor supervisor(store, twice, add);
  co_await supervisor.run(feed(add, 10));
  CHECK(stored == Ints{90, -1});
}

SIMULATED_TEST("an item for a stage whose on_drain has begun is misuse") {
  leat::Stage<int> early({}, ignore);
  leat::Stage<int> late({}, ignore);
  early.on_drain([] {});
  late.on_drain([&] { return early.inject(1); });
  leat::Supervisor supervisor(early, late);
  const auto outcome = co_await leat::attempt(supervisor.run(feed(early, 100)));
  CHECK(outcome.error() == leat::Errc::misuse);
  CHECK(early.stats().accepted == 100);
}

SIMULATED_TEST("no on_drain runs when everything is stopped") {
  for (const auto fails_after : {1ms, 9000ms}) {
    bool ran = false;
    leat::Stage<int> stage({}, [&](int /*item*/) { return throw_after(fails_after, "failed"); });
    stage.on_drain([&] { ran = true; });
    leat::Supervisor supervisor(stage);
    (void)co_await leat::attempt(leat::timeout(1s, supervisor.run(feed(stage, 1))));
    CHECK_FALSE(ran);
  }
}

SIMULATED_TEST("the items of a batch that on_error never saw go to on_drop") {
  Ints dropped;
  leat::Stage<int> stage(fixed(1), leat::batched({.size = 4}, [](std::span<int> /*items*/) {
                           throw std::runtime_error("bad");
                         }));
  stage.on_error([](std::exception_ptr /*error*/, int& item) -> leat::Task<> {
    if (item == 1) co_await leat::sleep(1h);
  });
  stage.on_drop(collect(dropped));
  leat::Supervisor supervisor(stage);
  (void)co_await leat::timeout(1s, supervisor.run(feed(stage, 4)));
  CHECK(dropped == Ints{2, 3});
  CHECK(is_balanced(stage.stats()));
}
