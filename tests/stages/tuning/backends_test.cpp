// Short runs of the tuning benchmark's scenarios, through real stages on virtual time.

#include <chrono>
#include <string_view>

#include <doctest/doctest.h>

#include "../../../benchmarks/tuning/scenarios.hpp"

namespace {

using namespace std::chrono_literals;
using tuning::Outcome;

Outcome run(std::string_view name, tuning::Seconds length,
            tuning::Policy policy = tuning::guarded) {
  tuning::Scenario scenario = tuning::scenario_named(name);
  scenario.length = length;
  return simulate_experiment(scenario, policy, tuning::Spread::exponential, 1);
}

// What the thrashing backend does at its knee: 32 items in 5 ms.
constexpr double capacity = 6400;

TEST_CASE("guarded tuning holds a thrashing backend at its knee, where classic overruns it") {
  CHECK(run("thrashing", 5s).goodput > 0.9 * capacity);
  CHECK(run("thrashing", 5s, tuning::classic).goodput < 0.3 * capacity);
}

TEST_CASE("guarded tuning keeps few more workers than the backend has servers") {
  const Outcome outcome = run("servers", 30s);
  CHECK(outcome.goodput > 0.95 * 3200);
  CHECK(outcome.mean_workers <= 24);
}

TEST_CASE("guarded tuning gets out of a load at which the backend times everything out") {
  tuning::Scenario scenario = tuning::scenario_named("timeouts");
  scenario.length = 30s;
  const Outcome outcome =
      simulate_experiment(scenario, tuning::guarded, tuning::Spread::constant, 1);
  CHECK(outcome.goodput > 0.9 * 7 / 0.03);
}

TEST_CASE("guarded tuning absorbs a surge in half a second") {
  CHECK(time_to_absorb(run("surge", tuning::surge_begins + 1s)) <= 500ms);
}

TEST_CASE("guarded tuning loses few items to a backend that refuses the excess") {
  const Outcome outcome = run("refusing", 5s);
  CHECK(outcome.goodput > 0.9 * capacity);
  CHECK(outcome.failed_share < 0.1);
}

TEST_CASE("guarded tuning copes with items that take half a second") {
  CHECK(run("slow-items", 120s).goodput > 0.8 * 64);
}

TEST_CASE("four stages do not outbid each other for one backend") {
  CHECK(run("four-shared", 5s).goodput > 0.8 * capacity);
  CHECK(run("four-separate", 15s).goodput > 0.75 * capacity);
}

TEST_CASE("an overloaded stage that sheds still meets its deadline") {
  const Outcome outcome = run("overload-2x", 5s);
  CHECK(outcome.goodput > 0.85 * capacity);
  CHECK(outcome.p99 < 100ms);
}

}  // namespace
