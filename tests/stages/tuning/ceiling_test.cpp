// The rules alone: samples in, and numbers out.

#include "tuning/ceiling.hpp"

#include <cmath>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include "tuning/rate_limit.hpp"

namespace {

using namespace std::chrono_literals;
using leat::detail::Ceiling;
using leat::detail::LatencyModel;
using leat::detail::Sample;

/// Shows the model a backend that thrashes past `knee`, at loads around the one that it prefers.
void teach(LatencyModel& model, double knee, double seconds) {
  for (int round = 0; round < 10; ++round) {
    for (const double factor : {0.7, 1.0, 1.4}) {
      const double load = factor * std::min(model.best(), 2 * knee);
      model.learn({.log_in_flight = std::log(load),
                   .later_change = 0,
                   .log_seconds = std::log(seconds * std::pow(std::max(load / knee, 1.0), 2)),
                   .variance = 0.001,
                   .fruitless = false,
                   .slow = false});
    }
  }
}

TEST_CASE("the model finds a knee, follows it, and keeps it when the work gets slower") {
  LatencyModel model(512);
  for (const double knee : {40.0, 10.0, 120.0}) {
    teach(model, knee, 0.01);
    CHECK(model.best() == doctest::Approx(knee).epsilon(0.1));
  }
  teach(model, 120, 0.1);
  CHECK(model.best() == doctest::Approx(120).epsilon(0.1));
}

TEST_CASE("erratic samples never take the ceiling out of its limits") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    std::mt19937_64 random(seed);
    const std::size_t lowest = 1 + random() % 5;
    const std::size_t highest = lowest + random() % (seed % 2 == 0 ? 40 : 100'000);
    Ceiling ceiling(lowest, highest);
    leat::TimePoint time(1h);
    std::vector<Sample> running;
    std::uint64_t failing = 0;
    for (int step = 0; step < 4000; ++step) {
      // Anything from no time at all to minutes, in spells of good and bad luck.
      time += leat::Duration(random() % 4 == 0 ? 0 : random() % (1ULL << (random() % 38)));
      if (step % 200 == 0) failing = random() % 11;
      if (running.empty() || (running.size() < ceiling.workers() && random() % 3 > 0)) {
        running.push_back({.time = time,
                           .start = time,
                           .in_flight = static_cast<std::uint32_t>(running.size() + 1),
                           .weight = static_cast<std::uint32_t>(1 + random() % 32 / 30 * 20)});
        ceiling.observe(running.back());
      } else {
        std::swap(running[random() % running.size()], running.back());
        Sample end = running.back();
        running.pop_back();
        end.kind = random() % 10 >= failing ? Sample::Kind::succeeded
                   : random() % 4 > 0       ? Sample::Kind::failed
                                            : Sample::Kind::cancelled;
        end.time = time;
        end.took = time - end.start;
        ceiling.observe(end);
      }
      if (random() % 100 == 0) ceiling.scan(time, random() % 2 == 0, false);
      const leat::detail::Pressure pressure{.active = running.size(), .waiting = random() % 1000};
      ceiling.update(time, pressure);
      // A new ceiling may make a cohort due at once, but that must not go on.
      for (int again = 0; again < 2 && ceiling.next_update() <= time; ++again) {
        ceiling.update(time, pressure);
      }
      REQUIRE(ceiling.workers() >= lowest);
      REQUIRE(ceiling.workers() <= highest);
      REQUIRE(ceiling.rate() > 0);
      REQUIRE(ceiling.next_update() > time);
    }
  }
}

}  // namespace

TEST_CASE("a refusal that names a delay has its calm, even if no work had waited before it") {
  const leat::detail::Calm calm{80, 25s};
  const leat::detail::Goodput goodput;
  leat::TimePoint time{1h};
  leat::detail::RateLimit limit(100, calm, time);
  const auto start = [&](bool held_back) {
    time += 10ms;
    limit.start({.time = time, .start = time}, held_back, false, goodput);
  };
  for (int count = 0; count < 3000; ++count) start(false);
  REQUIRE(limit.refuse({.kind = Sample::Kind::failed, .time = time, .start = time}, calm));

  const leat::TimePoint refused_at = time;
  while (!limit.is_trial()) start(true);
  CHECK(time - refused_at > 15s);
}
