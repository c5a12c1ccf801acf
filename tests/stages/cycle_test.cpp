#include "helpers.hpp"

SIMULATED_TEST("a stage that injects 50 items into itself for each drains, far past its capacity") {
  for (const leat::Tuning tuning : {leat::Tuning::guarded, leat::Tuning::classic}) {
    std::size_t frontier = 0;
    leat::Stage<int> stage({.capacity = 16, .max_workers = 8, .tuning = tuning},
                           [&](int depth) -> leat::Task<> {
                             for (int child = 0; depth < 2 && child < 50; ++child) {
                               co_await stage.inject(depth + 1);
                             }
                             frontier = std::max(frontier, stage.stats().queued);
                           });
    leat::Supervisor supervisor(stage);
    const Stopwatch watch;
    co_await supervisor.run(stage.inject(0));
    CHECK(stage.stats().done == 1 + 50 + 2500);
    CHECK(frontier >= 1600);
    CHECK(watch.elapsed() == 0s);
  }
}

SIMULATED_TEST("a stage that is over its capacity with its own items still gains workers") {
  Overlap fetches;
  int pages_left = 3000;
  leat::Stage<int> crawl({.capacity = 2}, [&](int page) -> leat::Task<> {
    co_await fetches.stay((10 + page % 7) * 1ms);
    for (int link = 0; link < 5 && pages_left > 0; ++link) co_await crawl.inject(--pages_left);
  });
  leat::Supervisor supervisor(crawl);
  const Stopwatch watch;
  co_await supervisor.run(crawl.inject(0));
  CHECK(fetches.peak >= 32);
  // 32 workers need 1.2 s.
  CHECK(watch.elapsed() < 1500ms);
}

SIMULATED_TEST("a cycle of two stages drains, and still holds back items from outside") {
  std::size_t most_queued = 0;
  leat::Stage<int, int> front(fixed(2, 4), [](int laps) { return value_after(1ms, laps); });
  leat::Stage<int> back(fixed(2, 4), [&](int laps) -> leat::Task<> {
    most_queued = std::max(most_queued, front.stats().queued + back.stats().queued);
    if (laps > 0) co_await front.inject(laps - 1);
  });
  front.set_next(back);
  leat::Supervisor supervisor(front, back);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 300; ++item) co_await front.inject(3);
  });
  CHECK(back.stats().done == 1200);
  CHECK(most_queued <= 16);
}

SIMULATED_TEST("a cycle of large queues that outside items keep full stays near its capacity") {
  std::size_t most_queued = 0;
  leat::Stage<int, int> front(fixed(4, 256), [](int laps) { return value_after(1ms, laps); });
  leat::Stage<int> back(fixed(4, 256), [&](int laps) -> leat::Task<> {
    most_queued = std::max(most_queued, front.stats().queued + back.stats().queued);
    if (laps > 0) co_await front.inject(laps - 1);
  });
  front.set_next(back);
  leat::Supervisor supervisor(front, back);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 3000; ++item) co_await front.inject(3);
  });
  CHECK(back.stats().done == 12'000);
  CHECK(most_queued <= 640);
}

SIMULATED_TEST("a cycle through the stages of two supervisors waits for one scan, and then flows") {
  leat::Stage<int, int> a(fixed(2, 4), [](int laps) { return value_after(1ms, laps); });
  leat::Stage<int, int> b(fixed(1, 2), identity);
  leat::Stage<int, int> c(fixed(1, 2), identity);
  leat::Event all_done;
  int finished = 0;
  std::size_t most_queued = 0;
  leat::Stage<int> d(fixed(2, 4), [&](int laps) -> leat::Task<> {
    most_queued = std::max(most_queued, a.stats().queued + c.stats().queued);
    if (laps > 0) co_await a.inject(laps - 1);
    if (laps == 0 && ++finished == 300) all_done.set();
  });
  a.set_next(b);
  b.set_next(c);
  c.set_next(d);
  leat::Supervisor one(a, b);
  leat::Supervisor other(c, d);
  const auto body = [&]() -> leat::Task<> {
    for (int item = 0; item < 300; ++item) co_await a.inject(3);
    co_await all_done.wait();
  };
  const Stopwatch watch;
  (void)co_await leat::when_all(one.run(body), other.run(all_done.wait()));
  CHECK(d.stats().done == 1200);
  CHECK(most_queued <= 16);
  CHECK(watch.elapsed() < 7s);
}

SIMULATED_TEST("a cycle through two supervisors is found when it closes after a long stillness") {
  leat::Stage<int, int> a(fixed(1, 1), identity);
  leat::Stage<int, int> b(fixed(1, 1), identity);
  leat::Stage<int, int> c(fixed(1, 1), [](int laps) { return value_after(2min, laps); });
  leat::Event all_done;
  int finished = 0;
  leat::Stage<int> d(fixed(1, 1), [&](int laps) -> leat::Task<> {
    if (laps > 0) co_await a.inject(laps - 1);
    if (laps == 0 && ++finished == 20) all_done.set();
  });
  a.set_next(b);
  b.set_next(c);
  c.set_next(d);
  leat::Supervisor one(a);
  leat::Supervisor other(b, c, d);
  const auto body = [&]() -> leat::Task<> {
    for (int item = 0; item < 20; ++item) co_await a.inject(3);
    co_await all_done.wait();
  };
  (void)co_await leat::when_all(one.run(body), other.run(all_done.wait()));
  CHECK(d.stats().done == 80);
}

SIMULATED_TEST("a cycle of calls through two supervisors is an error too") {
  leat::Stage<int>* other = nullptr;
  leat::Stage<int> ping(fixed(1), [&](int n) { return other->call(n); });
  leat::Stage<int> pong(fixed(1), [&](int n) { return ping.call(n); });
  other = &pong;
  leat::Supervisor one(ping);
  leat::Supervisor two(pong);
  const auto outcome =
      co_await leat::attempt(leat::when_all(one.run(ping.call(0)), two.run(leat::sleep(1h))));
  CHECK(outcome.error() == leat::Errc::deadlock);
}

SIMULATED_TEST("a handler's child tasks may inject into its stage") {
  leat::Stage<int> stage(fixed(1, 1), [&](int depth) -> leat::Task<> {
    if (depth == 5) co_return;
    (void)co_await leat::when_all(stage.inject(depth + 1), stage.inject(depth + 1));
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(stage.inject(0));
  CHECK(stage.stats().done == 63);
}

SIMULATED_TEST("a cycle of calls that cannot progress is an error that names its stages") {
  leat::Stage<int>* other = nullptr;
  leat::Stage<int> ping({.name = "ping", .max_workers = 2}, [&](int n) { return other->call(n); });
  leat::Stage<int> pong({.name = "pong", .max_workers = 2}, [&](int n) { return ping.call(n); });
  other = &pong;
  leat::Supervisor supervisor(ping, pong);
  const auto outcome = co_await leat::attempt(supervisor.run(ping.call(0)));
  CHECK(outcome.error() == leat::Errc::deadlock);
  CHECK(says(outcome.message(), "'ping', 'pong'"));
  CHECK(is_balanced(ping.stats()));
  CHECK(is_balanced(pong.stats()));
}

SIMULATED_TEST("a call that waits for its own key is an error") {
  leat::Stage<int> stage({}, [&](int item) -> leat::Task<> { co_await stage.call(item); });
  stage.key_by(identity);
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(supervisor.run(stage.call(0)));
  CHECK(outcome.error() == leat::Errc::deadlock);
}

SIMULATED_TEST("a cycle of calls that more workers can serve is no error") {
  leat::Stage<int, int> depth({}, [&](int left) -> leat::Task<int> {
    if (left == 0) co_return 0;
    const int below = co_await depth.call(left - 1);
    co_return below + 1;
  });
  leat::Supervisor supervisor(depth);
  const int result = co_await supervisor.run(depth.call(100));
  CHECK(result == 100);
}

SIMULATED_TEST("a cycle of calls is failed when shedding takes the last item that could run") {
  std::optional<leat::Stage<int>> inner;
  leat::Stage<int> outer(fixed(1), [&](int) -> leat::Task<> { co_await inner->call(0); });
  inner.emplace(leat::StageOptions{.shed_after = 1s}, [&](int) -> leat::Task<> {
    leat::note_overload(1min);
    co_await inner->inject(1);
    co_await outer.call(1);
  });
  inner->on_drop([](int) {});
  leat::Supervisor supervisor(outer, *inner);
  const auto outcome = co_await leat::timeout(1h, supervisor.run(leat::attempt(outer.call(0))));
  REQUIRE_FALSE(outcome.timed_out());
  CHECK(outcome.value().error() == leat::Errc::deadlock);
  CHECK(inner->stats().dropped == 1);
}
