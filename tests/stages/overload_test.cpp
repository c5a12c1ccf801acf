// What a stage does when its backend says "not now".

#include <map>
#include <random>
#include <string>
#include <string_view>

#include "helpers.hpp"
#include "rate_limit.hpp"

SIMULATED_TEST("a stage probes an outage with few items, loses none, and regains its pace") {
  const leat::TimePoint back_at = leat::now() + 2min;
  int refused = 0;
  leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
    co_await leat::sleep(10ms);
    if (leat::now() >= back_at) co_return;
    ++refused;
    throw leat::Overloaded();
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 5000));
  CHECK(refused < 40);
  CHECK(stage.stats().done == 5000);
  CHECK(leat::now() - back_at < 30s);
}

SIMULATED_TEST("against a limit on the rate, a stage gets 90% of it with few refusals") {
  constexpr double rate = 200;
  double tokens = 10;
  leat::TimePoint last = leat::now();
  leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
    const std::chrono::duration<double> passed = leat::now() - std::exchange(last, leat::now());
    tokens = std::min(10.0, tokens + rate * passed.count());
    const bool allowed = tokens >= 1;
    if (allowed) --tokens;
    co_await leat::sleep(allowed ? 20ms : 2ms);
    if (!allowed) throw leat::Overloaded();
  });
  const Stopwatch watch;
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 18000));
  CHECK(watch.elapsed() < 100s);
  CHECK(stage.stats().retries < 900);
}

SIMULATED_TEST("note_overload holds the stage off for its delay, and fails nothing") {
  leat::note_overload(1h);
  const Stopwatch watch;
  std::vector<leat::Duration> starts;
  leat::Stage<int> stage(fixed(1), [&](int item) -> leat::Task<> {
    starts.push_back(watch.elapsed());
    if (item != 1) leat::note_overload(2s);
    co_return;
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 3));
  CHECK(starts == std::vector<leat::Duration>{0s, 2s, 2s});
  CHECK(watch.elapsed() == 2s);
  CHECK(stage.stats().done == 3);
}

SIMULATED_TEST("a refused item has its patience, and a refused call has its attempts") {
  std::map<int, int> runs;
  leat::Stage<int> stage({.retry = {.attempts = 2, .patience = 1min}}, [&](int item) {
    ++runs[item];
    throw leat::Overloaded(10s);
  });
  stage.on_error(ignore_error);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const auto outcome = co_await leat::attempt(stage.call(0));
    CHECK(outcome.error() == leat::Errc::overloaded);
    CHECK(leat::detail::as_overloaded(outcome.exception()) == nullptr);
    co_await stage.inject(1);
  });
  CHECK(runs[0] == 2);
  CHECK(runs[1] >= 5);
  CHECK(runs[1] <= 7);
  CHECK(stage.stats().failed == 2);
}

SIMULATED_TEST("a handler that consumed its item cannot be run again, and is told so") {
  leat::Stage<Token> stage({}, [](Token /*item*/) { throw leat::Overloaded(); });
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(
      supervisor.run([&]() -> leat::Task<> { co_await stage.inject(Token(1)); }));
  CHECK(says(outcome.failure().message(), "take a reference"));
}

SIMULATED_TEST("a handler that only borrows its item is run again, however it spells that") {
  Trace seen;
  const auto refuse_once = [&](std::string_view item) {
    seen.emplace_back(item);
    if (seen.size() % 2 == 1) throw leat::Overloaded();
  };
  leat::Stage<std::string> view({}, refuse_once);
  leat::Stage<std::string> generic({}, [&](const auto& item) { refuse_once(item); });
  leat::Stage<std::string> taker({}, [&](auto item) { refuse_once(std::move(item)); });
  taker.on_error(ignore_error);
  leat::Supervisor supervisor(view, generic, taker);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (leat::Stage<std::string>* stage : {&view, &generic, &taker}) {
      co_await stage->inject("item");
      co_await leat::sleep(1s);
    }
  });
  CHECK(seen == Trace(5, "item"));
  CHECK(taker.stats().failed == 1);
}

SIMULATED_TEST("an item that is always refused does not hold up the others") {
  for (const leat::Duration delay : {0ms, 1000ms}) {
    int done = 0;
    leat::Stage<int> stage({}, [&](int item) -> leat::Task<> {
      co_await leat::sleep(10ms);
      if (item < 0) throw leat::Overloaded(delay);
      ++done;
    });
    stage.on_error(ignore_error);
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      co_await stage.inject(-1);
      co_await leat::sleep(5s);
      for (int item = 0; item < 6000; ++item) {
        co_await stage.inject(item);
        co_await leat::sleep(10ms);
      }
      co_await leat::sleep(2s);
      CHECK(done == 6000);
      CHECK(stage.stats().retries < 40);
    });
    CHECK(stage.stats().failed == 1);
  }
}

SIMULATED_TEST("a delay beyond the patience fails the item, and does not stop the stage for good") {
  leat::Stage<int> stage(fixed(1), [](int item) {
    if (item == 0) throw leat::Overloaded(24h);
  });
  stage.on_error(ignore_error);
  const Stopwatch watch;
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 300));
  CHECK(stage.stats().failed == 1);
  CHECK(watch.elapsed() == 10min);
}

SIMULATED_TEST("a burst of quick items stops at a refusal, even if the refused item fails") {
  const Stopwatch watch;
  leat::Stage<int> stage({.retry = {.patience = 0s}}, [&](int item) {
    if (item == 5000) throw leat::Overloaded(1s);
    if (item > 5000 && watch.elapsed() < 1s) throw std::logic_error("too early");
  });
  stage.on_error(ignore_error);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 6000));
  CHECK(stage.stats().failed == 1);
}

TEST_CASE("against rate limits drawn at random, a stage gets 90% with under 5% refused") {
  constexpr int seeds = 12;
  RateLimit::Outcome mean;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    RateLimit limit(seed, 60);
    const RateLimit::Outcome outcome = limit.measure(300s);
    INFO(limit.describe());
    CHECK(outcome.part_of_rate > 0.85);
    CHECK(outcome.part_refused < 0.07);
    mean.part_of_rate += outcome.part_of_rate / seeds;
    mean.part_refused += outcome.part_refused / seeds;
  }
  CHECK(mean.part_of_rate > 0.9);
  CHECK(mean.part_refused < 0.05);
}

SIMULATED_TEST("an outage gets under 10 attempts a second, whatever delay it names") {
  for (const leat::Duration delay : {0ms, 1ms, 1000ms, 20000ms}) {
    const Stopwatch watch;
    int refused = 0;
    int done_late = 0;
    leat::Semaphore servers(20);
    leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
      if (watch.elapsed() > 10s && watch.elapsed() < 70s) {
        ++refused;
        throw leat::Overloaded(delay);
      }
      const auto server = co_await servers.acquire();
      co_await leat::sleep(200ms);
      if (watch.elapsed() > 100s) ++done_late;
    });
    stage.on_drop(ignore);
    leat::Supervisor supervisor(stage);
    (void)co_await leat::timeout(110s, supervisor.run(feed(stage, 1'000'000)));
    CHECK(refused < 600);
    CHECK(done_late > 900);
    CHECK(stage.stats().failed == 0);
  }
}

SIMULATED_TEST("an outage is not taken for a limit on the rate") {
  const Stopwatch watch;
  leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
    const bool is_down = watch.elapsed() > 1s && watch.elapsed() < 20s;
    co_await leat::sleep(is_down ? 10ms : 100ms);
    if (is_down) throw leat::Overloaded();
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; watch.elapsed() < 60s; ++item) {
      co_await stage.inject(item);
      co_await leat::sleep(10ms);
      CHECK(stage.stats().held_back != leat::HeldBack::by_rate);
    }
  });
}

namespace {

/// How long 40 callers take over 50 calls each.
leat::Task<leat::Duration> time_a_surge(leat::Stage<int>& stage) {
  const Stopwatch watch;
  co_await leat::when_all(std::vector<int>(40), [&](int item) -> leat::Task<> {
    for (int call = 0; call < 50; ++call) co_await stage.call(item);
  });
  co_return watch.elapsed();
}

}  // namespace

SIMULATED_TEST("a call that is refused each time leaves no limit on a backend that is well") {
  constexpr int refused_item = 1;
  for (const int calls_before : {0, 1, 100}) {
    leat::Stage<int> stage({.retry = {.attempts = 3}}, [](int item) -> leat::Task<> {
      co_await leat::sleep(20ms);
      if (item == refused_item) throw leat::Overloaded(1s);
    });
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      for (int call = 0; call < calls_before; ++call) co_await stage.call(0);
      for (int day = 0; day < 3; ++day) {
        const auto refused = co_await leat::attempt(stage.call(refused_item));
        CHECK(refused.error() == leat::Errc::overloaded);
        co_await leat::sleep(2s);
        const leat::Duration took = co_await time_a_surge(stage);
        CHECK(took < 2s);
        co_await leat::sleep(24h);
      }
    });
  }
}

SIMULATED_TEST("after a lull, a stage soon outgrows a limit on the rate that has gone") {
  const Stopwatch watch;
  double tokens = 2;
  leat::TimePoint last = leat::now();
  leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
    const std::chrono::duration<double> passed = leat::now() - std::exchange(last, leat::now());
    tokens = std::min(2.0, tokens + 40 * passed.count());
    const bool allowed = tokens >= 1 || watch.elapsed() > 1h;
    if (allowed) --tokens;
    co_await leat::sleep(allowed ? 20ms : 2ms);
    if (!allowed) throw leat::Overloaded(1s);
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 2000; ++item) co_await stage.inject(item);
    REQUIRE(stage.stats().held_back == leat::HeldBack::by_rate);
    co_await leat::sleep(2h);
    // At the old rate this takes 50 s.
    const leat::Duration took = co_await time_a_surge(stage);
    CHECK(took < 10s);
  });
}

SIMULATED_TEST("overloads that come at any load do not slow a stage down for good") {
  std::minstd_rand random(1);
  for (const unsigned odds : {30U, 10U, 4U}) {
    const Stopwatch watch;
    int done_late = 0;
    leat::Stage<int> stage({.max_workers = 20}, [&](int /*item*/) -> leat::Task<> {
      const bool is_refused = random() % odds == 0;
      co_await leat::sleep(is_refused ? 20ms : 200ms);
      if (is_refused) throw leat::Overloaded();
      if (watch.elapsed() > 150s && watch.elapsed() < 180s) ++done_late;
    });
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      while (watch.elapsed() < 180s) co_await stage.inject(0);
    });
    // Its 20 workers can do 100 a second.
    CHECK(done_late > 70 * 30);
  }
}
