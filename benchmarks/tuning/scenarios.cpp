#include "scenarios.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace tuning {
namespace {

using namespace std::chrono_literals;

const Answer refusal{.after = 100us, .success = false};

// `before` until `change`, and then `after`.
Curve changing(Curve before, Seconds change, Curve after) {
  return [=](double in_flight, Seconds time) {
    return time < change ? before(in_flight, time) : after(in_flight, time);
  };
}

// Gunther's universal scalability law.
Curve contended(Seconds base, double contention, double crosstalk) {
  return [=](double in_flight, Seconds /*time*/) {
    return Answer{base * (1 + ((contention + (crosstalk * in_flight)) * (in_flight - 1)))};
  };
}

Curve refusing_past(double limit, Seconds base) {
  return [=](double in_flight, Seconds /*time*/) {
    return in_flight > limit ? refusal : Answer{base};
  };
}

Scenario overload(int times) {
  return {.name = fmt::format("overload-{}x", times),
          .model = {knee_at(32, 5ms)},
          .length = 20s,
          .arrivals = [=](Seconds /*time*/) { return 6400.0 * times; },
          .deadline = 100ms};
}

// A service at three quarters of its capacity, whose work is ten times as slow for two seconds.
Scenario hiccup() {
  const Curve usual = knee_at(64, 20ms);
  return {.name = "hiccup",
          .model = {changing(usual, 10s, changing(knee_at(64, 200ms), 12s, usual))},
          .knee = 64,
          .length = 30s,
          .arrivals = [](Seconds /*time*/) { return 2400.0; },
          .deadline = 500ms};
}

double surge_arrivals(Seconds time) {
  return time >= surge_begins && time < surge_ends ? 20'000 : 100;
}

std::vector<Scenario> basic() {
  const Curve thrashing = knee_at(32, 5ms);
  const Curve moving = changing(thrashing, 20s, changing(knee_at(8, 5ms), 40s, knee_at(64, 5ms)));
  const Curve tenfold = changing(knee_at(24, 5ms), 10s, knee_at(240, 50ms));
  return {
      {.name = "surge",
       .model = {pure_wait(10ms)},
       .length = 90s,
       .arrivals = surge_arrivals,
       .counted_until = surge_ends},
      {.name = "thrashing", .model = {thrashing}},
      {.name = "servers", .model = {.curve = pure_wait(5ms), .servers = 16}},
      {.name = "moving-knee", .model = {moving}},
      {.name = "refusing", .model = {refusing_past(32, 5ms)}},
      {.name = "knee-at-3", .model = {knee_at(3, 5ms)}},
      {.name = "cliff", .model = {knee_at(24, 5ms, 4)}},
      {.name = "slow-items", .model = {knee_at(32, 500ms)}, .length = 300s},
      {.name = "four-shared", .model = {thrashing}, .stages = 4, .share_ceiling = true},
      {.name = "four-separate", .model = {thrashing}, .stages = 4},
      overload(2),
      overload(10),
      hiccup(),
      {.name = "scalability", .model = {contended(5ms, 0.05, 0.0005)}, .knee = 44},
      {.name = "amdahl", .model = {contended(5ms, 0.05, 0)}},
      {.name = "tenfold", .model = {tenfold}, .knee = 240},
      {.name = "rate-limit", .model = {.curve = pure_wait(10ms), .rate_limit = 2000}, .knee = 20},
  };
}

std::vector<Scenario> varied() {
  const auto drifting = [](double in_flight, Seconds time) {
    const double knee = 45 + (30 * std::sin(2 * std::numbers::pi * (time / 60s)));
    return knee_at(knee, 15ms)(in_flight, time);
  };
  const auto pausing = [](double in_flight, Seconds time) {
    const Seconds pause = std::max<Seconds>(200ms - Seconds(std::fmod(time.count(), 3)), 0s);
    return Answer{pause + knee_at(57, 20ms)(in_flight, time).after};
  };
  const auto collapsing = [](double in_flight, Seconds /*time*/) {
    return Answer{20ms * std::exp(std::max(in_flight - 75, 0.0) / 25)};
  };
  const auto timing_out = [](double in_flight, Seconds time) {
    const Answer answer = knee_at(7, 30ms, 2)(in_flight, time);
    return answer.after > 250ms ? Answer{.after = 250ms, .success = false} : answer;
  };
  return {
      {.name = "wide-and-slow", .model = {knee_at(700, 2s)}, .knee = 700, .length = 600s},
      {.name = "one-server", .model = {.curve = pure_wait(2ms), .servers = 1}},
      {.name = "many-servers", .model = {.curve = pure_wait(80ms), .servers = 150}, .knee = 150},
      {.name = "crosstalk", .model = {contended(25ms, 0.01, 0.0001)}, .knee = 99},
      {.name = "drifting-knee", .model = {drifting}, .knee = 56, .length = 120s},
      {.name = "pauses", .model = {pausing}, .knee = 57},
      {.name = "collapse", .model = {collapsing}, .knee = 75},
      {.name = "timeouts", .model = {timing_out}, .knee = 7},
      {.name = "refusing-at-90", .model = {refusing_past(90, 40ms)}, .knee = 90},
      {.name = "eight-separate", .model = {knee_at(80, 15ms)}, .knee = 80, .stages = 8},
  };
}

// The time of the last snapshot that meets `condition`, counted from `origin`.
Seconds last_time(const Outcome& outcome, Seconds origin, bool (*condition)(const Snapshot&)) {
  const auto last = std::find_if(outcome.timeline.rbegin(), outcome.timeline.rend(), condition);
  return last == outcome.timeline.rend() ? 0s : std::max<Seconds>(last->time - origin, 0s);
}

}  // namespace

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all = [] {
    std::vector<Scenario> both = basic();
    for (Scenario& scenario : varied()) both.push_back(std::move(scenario));
    return both;
  }();
  return all;
}

const Scenario& scenario_named(std::string_view name) {
  const auto found = std::ranges::find(scenarios(), name, &Scenario::name);
  if (found == scenarios().end()) throw std::invalid_argument(fmt::format("no scenario {}", name));
  return *found;
}

Seconds time_to_absorb(const Outcome& surge) {
  return last_time(surge, surge_begins, [](const Snapshot& at) { return at.longest_wait > 10ms; });
}

Seconds time_to_shrink(const Outcome& surge) {
  return last_time(surge, surge_ends, [](const Snapshot& at) { return at.workers >= 16; });
}

}  // namespace tuning
