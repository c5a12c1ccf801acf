// Default stages in front of backends that are slow, fail or go away, on virtual time.

#include <deque>
#include <functional>
#include <random>
#include <stdexcept>

#include "../helpers.hpp"

namespace {

using Work = std::function<leat::Task<>(int)>;

/// How long a stage takes over `count` items, failed ones included.
leat::Task<leat::Duration> time_for(leat::StageOptions options, int count, Work work) {
  leat::Stage<int> stage(options, work);
  stage.on_error([](const std::exception_ptr& /*error*/) {});
  leat::Supervisor supervisor(stage);
  const Stopwatch watch;
  co_await supervisor.run(feed(stage, count));
  co_return watch.elapsed();
}

/// Calls a stage 500 times a second, with 300 ms for each. Gives the successes of each second.
leat::Task<Ints> serve_for(int seconds, Work work) {
  Ints served(static_cast<std::size_t>(seconds));
  leat::Stage<int> stage({}, work);
  leat::Supervisor supervisor(stage);
  const auto call = [&](int second) -> leat::Task<> {
    const auto outcome = co_await leat::attempt(leat::timeout(300ms, stage.call(second)));
    if (outcome && !outcome->timed_out()) ++served[static_cast<std::size_t>(second)];
  };
  co_await supervisor.run(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int number = 0; number < 500 * seconds; ++number) {
      scope.spawn(call, number / 500);
      co_await leat::sleep(2ms);
    }
  }));
  co_return served;
}

int least_from(const Ints& served, int second) {
  return *std::min_element(served.begin() + second, served.end());
}

/// Makes 100 calls a second for a minute, each under a timeout of 1 s.
leat::Task<int> in_time_of_the_last_thousand(leat::Stage<int>& stage) {
  int in_time = 0;
  const auto call = [&](int number) -> leat::Task<> {
    const auto outcome = co_await leat::timeout(1s, stage.call(int{number}));
    if (number >= 5000 && !outcome.timed_out()) ++in_time;
  };
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int number = 0; number < 6000; ++number) {
      scope.spawn(call, number);
      co_await leat::sleep(10ms);
    }
  }));
  co_return in_time;
}

}  // namespace

SIMULATED_TEST("steady calls under a timeout to a healthy backend are all served") {
  const Ints served =
      co_await serve_for(10, [](int) -> leat::Task<> { co_await leat::sleep(100ms); });
  CHECK(served[0] > 350);
  CHECK(least_from(served, 1) == 500);
}

SIMULATED_TEST("two seconds after a hiccup or an outage, every call is served again") {
  enum class Trouble { slow, hangs, refuses };
  for (const Trouble trouble : {Trouble::slow, Trouble::hangs, Trouble::refuses}) {
    for (const int length : {1, 8}) {
      const Ints served = co_await serve_for(10 + length, [&](int second) -> leat::Task<> {
        const bool well = second < 4 || second >= 4 + length;
        const leat::Duration delay = well                        ? 100ms
                                     : trouble == Trouble::slow  ? 1s
                                     : trouble == Trouble::hangs ? 1h
                                                                 : leat::Duration(1ms);
        co_await leat::sleep(delay);
        if (!well && trouble == Trouble::refuses) throw std::runtime_error("down");
      });
      CAPTURE(static_cast<int>(trouble));
      CAPTURE(length);
      CHECK(least_from(served, 6 + length) == 500);
    }
  }
}

SIMULATED_TEST("slow items that arrive steadily do not wait long for the first to end") {
  leat::Duration longest{0};
  leat::Stage<leat::TimePoint> stage({}, [&](leat::TimePoint sent) {
    longest = std::max(longest, leat::now() - sent);
    return leat::sleep(10s);
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int count = 0; count < 1500; ++count) {
      co_await stage.inject(leat::now());
      co_await leat::sleep(100ms);
    }
  });
  CHECK(longest <= 15s);
}

SIMULATED_TEST("calls whose work takes most of their time are served") {
  for (const bool keyed : {false, true}) {
    leat::Stage<int> stage({}, takes(600ms));
    if (keyed) stage.key_by([](const int& item) { return item; });
    CHECK(co_await in_time_of_the_last_thousand(stage) == 1000);
  }
}

SIMULATED_TEST("calls whose work comes to take most of their time are served again") {
  const leat::TimePoint change = leat::now() + 10s;
  leat::Stage<int> stage(
      {}, [&](int /*item*/) { return leat::sleep(leat::now() < change ? 50ms : 700ms); });
  CHECK(co_await in_time_of_the_last_thousand(stage) == 1000);
}

SIMULATED_TEST("handlers that began in a black hole do not stop a stage") {
  const leat::TimePoint hole = leat::now() + 10s;
  leat::Stage<int> stage({}, [&](int /*item*/) {
    return leat::sleep(leat::now() >= hole && leat::now() < hole + 1s ? 1h : 50ms);
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int count = 0; count < 8000; ++count) {
      co_await stage.inject(0);
      co_await leat::sleep(5ms);
    }
    CHECK(leat::now() < hole + 45s);
  });
}

SIMULATED_TEST("a run of bad items does not slow a stage down") {
  const auto with_bad = [](int count) {
    return [count](int item) -> leat::Task<> {
      co_await leat::sleep(200ms);
      if (item >= 2000 && item < 2000 + count) throw std::runtime_error("no such account");
    };
  };
  const leat::Duration clean = co_await time_for({}, 8000, with_bad(0));
  const leat::Duration spoilt = co_await time_for({}, 8000, with_bad(4000));
  CHECK(spoilt < 1.25 * clean);
}

SIMULATED_TEST("errors that have nothing to do with the load do not hold the ceiling down") {
  for (const leat::Duration delay : {1ms, 20ms}) {
    const leat::Duration took =
        co_await time_for({.max_workers = 64}, 20'000, [&](int item) -> leat::Task<> {
          const bool fails = static_cast<unsigned>(item) * 2'654'435'761U % 1000 < 100;
          co_await leat::sleep(fails ? delay : 20ms);
          if (fails) throw std::runtime_error("bad luck");
        });
    CHECK(took < 1.15 * 20'000 * 20ms / 64);
  }
}

SIMULATED_TEST("hits in a cache do not change how a stage copes with bad items") {
  const auto time_with = [](int hits_for_each_miss) {
    const int spacing = hits_for_each_miss + 1;
    return time_for({}, 6000 * spacing,
                    [spacing, random = std::mt19937(1)](int item) mutable -> leat::Task<> {
                      if (item % spacing != 0) co_return;
                      if (random() % 2 == 0) throw std::runtime_error("bad");
                      co_await leat::sleep(5ms);
                    });
  };
  const leat::Duration without_hits = co_await time_with(0);
  CHECK(co_await time_with(30) < 2 * without_hits);
}

SIMULATED_TEST("a stage whose items are nearly all bad does not come to a standstill") {
  for (const unsigned seed : {3U, 5U}) {
    std::mt19937 random(seed);
    const leat::Duration took = co_await time_for({}, 30'000, [&](int) -> leat::Task<> {
      if (random() % 100 != 0) throw std::runtime_error("bad");
      co_await leat::sleep(5ms);
    });
    CAPTURE(seed);
    // As if one worker had waited for the bad items too.
    CHECK(took < 30'000 * 5ms);
  }
}

SIMULATED_TEST("a limit on the rate that one worker would exceed is kept to") {
  const Stopwatch watch;
  leat::Duration spent_until{0};
  int refused = 0;
  const leat::Duration took = co_await time_for({}, 30'000, [&](int /*item*/) -> leat::Task<> {
    // A hundred a second, in bursts of up to five.
    if (spent_until > watch.elapsed()) {
      ++refused;
      co_await leat::sleep(100us);
      throw std::runtime_error("too many requests");
    }
    spent_until = std::max<leat::Duration>(spent_until, watch.elapsed() - 40ms) + 10ms;
    co_await leat::sleep(1ms);
  });
  CHECK(refused < 3000);
  CHECK((30'000 - refused) * 10ms > 0.9 * took);
}

SIMULATED_TEST("stages with a ceiling each do not flood a backend that they keep full") {
  constexpr int places = 12;
  std::mt19937 random(1);
  int present = 0;
  int served = 0;
  int refused = 0;
  const auto handler = [&](int /*item*/) -> leat::Task<> {
    if (present == places) {
      ++refused;
      co_await leat::sleep(20ms);
      throw std::runtime_error("too many connections");
    }
    ++present;
    co_await leat::sleep(std::chrono::microseconds(1 + random() % 200'000));
    --present;
    ++served;
  };
  std::deque<leat::Stage<int>> stages;
  leat::Supervisor supervisor;
  while (stages.size() < 6) {
    leat::Stage<int>& stage = stages.emplace_back(leat::StageOptions{}, handler);
    stage.on_error(ignore_error);
    stage.on_drop(ignore);
    supervisor.add(stage);
  }
  const auto feed_all = [&](leat::Scope& scope) -> leat::Task<> {
    for (leat::Stage<int>& stage : stages) {
      scope.spawn([&stage] { return feed(stage, 10'000'000); });
    }
    co_return;
  };
  (void)co_await leat::timeout(100s, supervisor.run(leat::with_scope(feed_all)));
  CHECK(served > 0.9 * places * (100s / 100ms));
  CHECK(refused < served / 5);
}

SIMULATED_TEST("items that hang do not use up the ceiling") {
  Overlap load;
  const leat::Duration took = co_await time_for({}, 3000, [&](int item) -> leat::Task<> {
    if (item % 10 == 9) {
      co_await leat::sleep(30s);
    } else {
      // Eight servers.
      co_await load.stay(1250us * std::max<long>(static_cast<long>(load.present) + 1, 8));
    }
  });
  CHECK(took < 30s + 1.5 * 2700 * 10ms / 8);
}

SIMULATED_TEST("handlers that retry by themselves do not flood a backend when it comes back") {
  for (const bool from_the_start : {false, true}) {
    const Stopwatch watch;
    Overlap load;
    std::size_t waiting = 0;
    std::size_t most_waiting = 0;
    const auto is_down = [&] {
      return (from_the_start || watch.elapsed() > 5s) && watch.elapsed() < 5min;
    };
    (void)co_await time_for({}, 10'000, [&](int /*item*/) -> leat::Task<> {
      ++waiting;
      while (is_down()) {
        most_waiting = std::max(most_waiting, waiting);
        co_await leat::sleep(1s);
      }
      --waiting;
      co_await load.stay(1250us * std::max<long>(static_cast<long>(load.present) + 1, 8));
    });
    CHECK(most_waiting < 48);
  }
}

SIMULATED_TEST("ten seconds after a spell in which most items failed, the old rate is back") {
  const Stopwatch watch;
  std::mt19937 random(1);
  int before = 0;
  int after = 0;
  leat::Stage<int> stage({.max_workers = 20}, [&](int /*item*/) -> leat::Task<> {
    const bool fails = watch.elapsed() > 20s && watch.elapsed() < 60s && random() % 10 < 9;
    co_await leat::sleep(fails ? 1ms : 100ms);
    if (fails) throw std::runtime_error("bad");
    if (watch.elapsed() > 10s && watch.elapsed() < 20s) ++before;
    if (watch.elapsed() > 70s) ++after;
  });
  stage.on_error(ignore_error);
  stage.on_drop(ignore);
  leat::Supervisor supervisor(stage);
  (void)co_await leat::timeout(80s, supervisor.run(feed(stage, 10'000'000)));
  CHECK(after > 0.9 * before);
}
