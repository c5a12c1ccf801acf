#include "tuning/ceiling.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>

#include <doctest/doctest.h>

namespace {

using namespace std::chrono_literals;
using leat::detail::Ceiling;
using leat::detail::Reading;
using Seconds = std::chrono::duration<double>;

// What a backend does in a second with so many requests at once.
struct Rates {
  double successes = 0;
  double failures = 0;
};
using Backend = std::function<Rates(double workers)>;

// 5 ms a request up to `knee` at once, and then longer by the given power of the excess.
Backend with_knee(double knee, double power = 1.5) {
  return [=](double workers) {
    return Rates{.successes = 200 * workers / std::pow(std::max(1.0, workers / knee), power)};
  };
}

Rates hung(double /*workers*/) {
  return {};
}

// Means over a run, for each second.
struct Averages {
  double successes = 0;
  double failures = 0;
  double workers = 0;
  double readings = 0;
};

// Plays the supervisor of a stage with an endless backlog, whose completions flow evenly.
class Rig {
 public:
  explicit Rig(std::size_t start = 32, std::size_t lowest = 1, std::size_t highest = 512)
      : ceiling_(start, lowest, highest) {}

  Averages run(Seconds length, const Backend& backend, double load = 1) {
    Averages total;
    for (const double end = seconds_ + length.count(); seconds_ < end; ++total.readings) {
      const double workers = load * static_cast<double>(value());
      const Rates rates = backend(workers);
      const double step = std::min(seconds_until_reading(rates), next_scan_ - seconds_) + 1e-8;
      total.successes += rates.successes * step;
      total.failures += rates.failures * step;
      total.workers += workers * step;
      advance(step, workers, rates);
      reading_.waiting = load < 1 ? 0 : 1000;
      if (seconds_ >= next_scan_) {
        next_scan_ += 5;
        ceiling_.scan(reading_);
      }
      ceiling_.observe(reading_);
    }
    const double seconds = length.count();
    return {total.successes / seconds, total.failures / seconds, total.workers / seconds,
            total.readings / seconds};
  }

  [[nodiscard]] std::size_t value() const { return ceiling_.value(); }

 private:
  [[nodiscard]] double seconds_until_reading(Rates rates) const {
    const double by_time = Seconds(ceiling_.time_until_reading().value_or(1h)).count();
    const auto count = static_cast<double>(ceiling_.completions_until_reading());
    const double rate = rates.successes + rates.failures;
    return rate > 0 ? std::min(by_time, count / rate) : by_time;
  }

  void advance(double step, double workers, Rates rates) {
    seconds_ += step;
    successes_ += rates.successes * step;
    failures_ += rates.failures * step;
    reading_ = {.time = std::chrono::round<std::chrono::nanoseconds>(Seconds(seconds_)),
                .busy_seconds = reading_.busy_seconds + (workers * step),
                .successes = static_cast<std::uint64_t>(successes_),
                .failures = static_cast<std::uint64_t>(failures_),
                .busy = static_cast<std::size_t>(workers)};
  }

  Ceiling ceiling_;
  Reading reading_;
  double seconds_ = 0;
  double successes_ = 0;
  double failures_ = 0;
  double next_scan_ = 5;
};

TEST_CASE("the ceiling finds a knee below, at or above its start") {
  for (const double knee : {1, 3, 20, 32, 50, 300}) {
    CAPTURE(knee);
    Rig rig;
    rig.run(20s, with_knee(knee));
    CHECK(rig.run(20s, with_knee(knee)).successes > 0.95 * 200 * knee);
  }
}

TEST_CASE("the ceiling takes no more workers than a flat curve can use") {
  Rig rig;
  const Averages outcome = rig.run(30s, with_knee(16, 1));
  CHECK(outcome.successes > 0.97 * 3200);
  CHECK(outcome.workers < 19);
}

TEST_CASE("the ceiling climbs within a quarter of a second when handlers only wait") {
  Rig rig;
  rig.run(250ms, with_knee(1e6));
  CHECK(rig.value() >= 256);
}

TEST_CASE("the ceiling follows a knee that moves") {
  Rig rig;
  for (const double knee : {32, 8, 64}) {
    CAPTURE(knee);
    rig.run(10s, with_knee(knee));
    CHECK(rig.run(10s, with_knee(knee)).successes > 0.95 * 200 * knee);
  }
}

TEST_CASE("the ceiling stays between its limits") {
  Rig rig(32, 5, 12);
  CHECK(rig.value() == 12);
  CHECK(rig.run(20s, with_knee(1e6)).workers == doctest::Approx(12).epsilon(0.03));
  rig.run(10s, with_knee(1));
  CHECK(rig.run(20s, with_knee(1)).workers == doctest::Approx(5).epsilon(0.1));
  rig.run(60s, hung);
  CHECK(rig.value() == 12);
}

TEST_CASE("equal limits fix the ceiling") {
  Rig rig(32, 7, 7);
  rig.run(20s, with_knee(2));
  rig.run(20s, hung);
  CHECK(rig.value() == 7);
}

TEST_CASE("a stage with room to spare keeps its ceiling") {
  Rig rig;
  rig.run(60s, with_knee(1e6), 0.5);
  CHECK(rig.value() == 32);
}

TEST_CASE("a backend that refuses the excess is seldom asked for it") {
  const auto refusing = [](double workers) {
    return Rates{200 * std::min(workers, 20.0), 10'000 * std::max(workers - 20, 0.0)};
  };
  Rig rig;
  rig.run(5s, refusing);
  const Averages outcome = rig.run(30s, refusing);
  CHECK(outcome.successes > 0.95 * 4000);
  CHECK(outcome.failures < 0.01 * outcome.successes);
}

TEST_CASE("items that fail under any ceiling do not lower it") {
  const auto mostly_bad = [](double workers) {
    const double rate = with_knee(50)(workers).successes;
    return Rates{0.2 * rate, 0.8 * rate};
  };
  Rig rig;
  CHECK(rig.run(30s, mostly_bad).successes > 0.9 * 2000);
}

TEST_CASE("a stall takes the ceiling to its limit in three scans, until completions resume") {
  Rig rig;
  rig.run(15s, hung);
  CHECK(rig.value() == 512);
  rig.run(1us, with_knee(32));
  CHECK(rig.value() == 32);
}

TEST_CASE("a scan with no backlog is no stall") {
  Ceiling ceiling(32, 1, 512);
  CHECK_FALSE(ceiling.scan({.time = 5s, .busy = 32}));
  CHECK_FALSE(ceiling.scan({.time = 10s, .busy = 32}));
}

TEST_CASE("a stall shorter than the usual latency adds one worker a scan") {
  Ceiling ceiling(8, 1, 512);
  Reading reading{.time = 20s, .busy_seconds = 160, .successes = 8, .busy = 8, .waiting = 100};
  ceiling.scan(reading);
  for (std::size_t scan = 1; scan <= 3; ++scan) {
    reading.time += 5s;
    ceiling.scan(reading);
    CHECK(ceiling.value() == 8 + scan);
  }
}

TEST_CASE("the ceiling is back at the knee within a second of an outage's end") {
  Rig rig;
  rig.run(10s, with_knee(40));
  SUBCASE("handlers hang") {
    rig.run(60s, hung);
    CHECK(rig.value() == 512);
  }
  SUBCASE("handlers fail at once") {
    rig.run(60s, [](double workers) { return Rates{.failures = 100 * workers}; });
    CHECK(rig.value() == 1);
  }
  rig.run(1s, with_knee(40));
  CHECK(rig.run(5s, with_knee(40)).successes > 0.9 * 8000);
}

TEST_CASE("a fast stage is read under a thousand times a second") {
  Rig rig(8);
  const auto two_cores = [](double workers) { return Rates{1e6 * std::min(workers, 2.0)}; };
  rig.run(5s, two_cores);
  const Averages outcome = rig.run(10s, two_cores);
  CHECK(outcome.readings < 1000);
  CHECK(outcome.workers < 2.5);
}

TEST_CASE("erratic readings never take the ceiling out of its limits") {
  std::mt19937_64 random(1);
  const auto often_zero = [&](std::uint64_t limit) { return random() % 2 * (random() % limit); };
  Ceiling ceiling(32, 2, 100);
  Reading reading;
  for (int i = 0; i < 20'000; ++i) {
    const std::chrono::milliseconds step(often_zero(200));
    reading.time += step;
    reading.busy = ceiling.value() - often_zero(2);
    reading.busy_seconds += static_cast<double>(reading.busy) * Seconds(step).count();
    reading.successes += often_zero(300);
    reading.failures += often_zero(300);
    reading.waiting = often_zero(10);
    const std::size_t before = ceiling.value();
    const auto move = random() % 4 == 0 ? ceiling.scan(reading) : ceiling.observe(reading);
    REQUIRE(ceiling.value() == (move ? move->to : before));
    REQUIRE(ceiling.value() == std::clamp<std::size_t>(ceiling.value(), 2, 100));
    REQUIRE(ceiling.completions_until_reading() >= 1);
    REQUIRE(ceiling.time_until_reading().value_or(1s) > 0s);
    if (move) REQUIRE_FALSE(move->reason.empty());
  }
}

}  // namespace
