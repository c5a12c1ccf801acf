#include "helpers.hpp"

namespace {

/// How many workers a stage has after it has been given `count` items and `time` for them.
leat::Task<std::size_t> workers_after(leat::Stage<int>& stage, int count, leat::Duration time) {
  co_await feed(stage, count);
  co_await leat::sleep(time);
  co_return stage.stats().workers;
}

}  // namespace

SIMULATED_TEST("a handler that never waits keeps one worker") {
  leat::Stage<int> plain({.capacity = 50}, ignore);
  leat::Stage<int> coroutine({.capacity = 50}, [](int /*item*/) -> leat::Task<> { co_return; });
  leat::Supervisor supervisor(plain, coroutine);
  const auto [one, two] = co_await supervisor.run(
      leat::when_all(workers_after(plain, 5000, 1s), workers_after(coroutine, 5000, 1s)));
  CHECK(one == 1);
  CHECK(two == 1);
}

SIMULATED_TEST("a handler that only uses up its turns keeps one worker, until it really waits") {
  leat::Event ready;
  ready.set();
  const auto work = [&]() -> leat::Task<> {
    for (int step = 0; step < 1000; ++step) co_await ready.wait();
  };
  leat::Stage<int> direct({}, [&](int /*item*/) { return work(); });
  leat::Stage<int> nested({}, [&](int /*item*/) -> leat::Task<> {
    (void)co_await leat::timeout(1h, leat::when_all(work, work));
  });
  leat::Stage<int> waiting({}, [&](int /*item*/) -> leat::Task<> {
    co_await work();
    co_await leat::sleep(1min);
  });
  leat::Supervisor supervisor(direct, nested, waiting);
  co_await supervisor.run([&]() -> leat::Task<> {
    const Ints items = first(20);
    co_await leat::when_all(items, [&](int item) { return direct.call(item); });
    (void)co_await leat::when_all(feed(direct, 20), feed(nested, 20), feed(waiting, 20));
    co_await leat::sleep(1s);
    CHECK(direct.stats().workers == 1);
    CHECK(nested.stats().workers == 1);
    CHECK(waiting.stats().workers == waiting.stats().ceiling);
    CHECK(waiting.stats().workers >= 4);
  });
}

SIMULATED_TEST("a handler that polls for a later item gets through") {
  bool second_started = false;
  leat::Stage<int> stage({}, [&](int item) -> leat::Task<> {
    second_started |= item == 1;
    while (!second_started) co_await leat::yield();
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 2));
  CHECK(stage.stats().done == 2);
}

SIMULATED_TEST("being blocked on the next stage is no reason to grow") {
  leat::Stage<int> slow(fixed(1, 4), takes(1s));
  leat::Stage<int, int> linked({}, identity);
  leat::Stage<int> injecting({}, [&](int item) { return slow.inject(item); });
  linked.set_next(slow);
  leat::Supervisor supervisor(linked, injecting, slow);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(linked, 100);
    const std::size_t workers = co_await workers_after(injecting, 100, 1min);
    CHECK(workers == 1);
    CHECK(linked.stats().workers == 1);
    CHECK(linked.stats().blocked == 1);
    CHECK(linked.stats().busy == 0);
  });
}

SIMULATED_TEST("a small queue in a next stage that keeps up does not stop a stage from growing") {
  for (const bool ordered : {false, true}) {
    leat::Stage<int, int> slow({.ordered = ordered},
                               [](int item) { return value_after(10ms, item); });
    leat::Stage<int> quick({.capacity = 4}, ignore);
    slow.set_next(quick);
    leat::Supervisor supervisor(slow, quick);
    const Stopwatch watch;
    co_await supervisor.run(feed(slow, 10'000));
    // Even 32 workers would take over 3 s.
    CHECK(watch.elapsed() < 1s);
  }
}

SIMULATED_TEST("workers are added at once, up to the ceiling") {
  leat::Stage<int> stage({}, takes(1s));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const std::size_t few = co_await workers_after(stage, 3, 1ns);
    CHECK(few == 3);
    const std::size_t many = co_await workers_after(stage, 200, 1ns);
    CHECK(many == 4);
    CHECK(stage.stats().ceiling == 4);
  });
}

SIMULATED_TEST("a quiet scan retires half of the workers above the peak") {
  leat::Stage<int> stage({.max_workers = 20},
                         [](int item) { return leat::sleep(item < 0 ? 1h : 1ms); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 200);
    for (int item = -4; item < 0; ++item) co_await stage.inject(item);
    const std::size_t before = co_await workers_after(stage, 0, 34s);
    CHECK(before == 20);
    for (const int expected : first(5)) {
      co_await leat::sleep(5s);
      CHECK(stage.stats().workers == 4 + (8U >> expected));
    }
  });
}

SIMULATED_TEST("500 items that each wait for the last one to start get through") {
  leat::Event last_started;
  leat::Stage<int> stage({}, [&](int item) -> leat::Task<> {
    if (item == 499) last_started.set();
    co_await last_started.wait();
    co_await leat::sleep(1ms);
  });
  leat::Supervisor supervisor(stage);
  const Stopwatch watch;
  co_await supervisor.run(feed(stage, 500));
  CHECK(stage.stats().done == 500);
  CHECK(watch.elapsed() < 30s);
}

SIMULATED_TEST("after a backend was down for a minute, nothing is lost and the stage shrinks") {
  leat::Event up;
  Overlap load;
  leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
    co_await up.wait();
    co_await load.stay(10ms);
  });
  leat::Supervisor supervisor(stage);
  const auto traffic = [&]() -> leat::Task<> {
    for (int item = 0; item < 3000; ++item) {
      co_await stage.inject(item);
      co_await leat::sleep(50ms);
      if (item == 100) up.reset();
      if (item == 1000) up.set();
    }
    CHECK(stage.stats().workers <= 2);
  };
  up.set();
  co_await supervisor.run(traffic);
  CHECK(stage.stats().done == 3000);
}

SIMULATED_TEST("calls that all time out are no reason to raise the ceiling") {
  leat::Stage<int> stage({}, takes(1h));
  leat::Supervisor supervisor(stage);
  const auto keep_asking = [&](int client) -> leat::Task<> {
    for (int round = 0; round < 15; ++round) {
      (void)co_await leat::timeout(2s + client * 1ms, stage.call(round));
      CHECK(stage.stats().ceiling <= 64);
    }
  };
  const Ints clients = first(100);
  co_await supervisor.run(leat::when_all(clients, keep_asking));
}

SIMULATED_TEST("with min_workers 0, an idle stage has no worker and still wakes") {
  for (const leat::Tuning tuning : {leat::Tuning::guarded, leat::Tuning::classic}) {
    leat::Stage<int> stage({.min_workers = 0, .tuning = tuning}, takes(1ms));
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      for (int round = 0; round < 3; ++round) {
        CHECK(stage.stats().workers == 0);
        const Stopwatch watch;
        co_await stage.call(round);
        CHECK(watch.elapsed() == 1ms);
        co_await leat::sleep(1h);
      }
    });
  }
}

SIMULATED_TEST("equal min_workers and max_workers fix the count") {
  leat::Stage<int> stage(fixed(100), takes(1s));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const std::size_t loaded = co_await workers_after(stage, 500, 1ms);
    CHECK(loaded == 100);
    CHECK(stage.stats().busy == 100);
    const std::size_t idle = co_await workers_after(stage, 0, 1h);
    CHECK(idle == 100);
  });
}

SIMULATED_TEST("stages that share a ceiling stay under it together") {
  Overlap backend;
  const auto query = [&](int /*item*/) { return backend.stay(1s); };
  leat::Stage<int> reads({}, query);
  leat::Stage<int> writes({}, query);
  leat::Supervisor supervisor(reads, writes);
  supervisor.share_ceiling(reads, writes);
  co_await supervisor.run([&]() -> leat::Task<> {
    (void)co_await leat::when_all(feed(reads, 100), feed(writes, 100));
    co_await leat::sleep(300ms);
    CHECK(backend.peak == 4);
    CHECK(reads.stats().busy == 2);
  });
}

SIMULATED_TEST("on_clogged is called once for each clog") {
  for (const leat::Tuning tuning : {leat::Tuning::guarded, leat::Tuning::classic}) {
    int clogs = 0;
    leat::Stage<int> stage({.max_workers = 1, .tuning = tuning}, takes(1s));
    stage.on_clogged([&] { ++clogs; });
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      co_await stage.call(0);
      CHECK(clogs == 0);
      for (int round = 1; round <= 2; ++round) {
        (void)co_await workers_after(stage, 10, 1min);
        CHECK(clogs == round);
      }
    });
  }
}

SIMULATED_TEST("refusals that come with no wait are heeded, though most items need no backend") {
  constexpr int misses = 3000;
  constexpr int items_for_a_miss = 10;
  Overlap backend;
  leat::Stage<int> stage({}, [&](int item) -> leat::Task<> {
    if (item % items_for_a_miss != 0) co_return;
    if (backend.present == 8) throw std::runtime_error("full");
    co_await backend.stay(4ms + item % 7 * 300us);
  });
  stage.on_error(ignore_error);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, misses * items_for_a_miss));
  CHECK(stage.stats().failed < misses / 20);
}
