#include "tables.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <set>

#include <fmt/core.h>

#include <leat/io.hpp>

#include "scenarios.hpp"

namespace tuning {
namespace {

using Outcomes = std::vector<Outcome>;

template <class Measure>
double mean(const Outcomes& outcomes, Measure measure) {
  double total = 0;
  for (const Outcome& outcome : outcomes) total += std::invoke(measure, outcome);
  return total / static_cast<double>(outcomes.size());
}

template <class Measure>
double longest(const Outcomes& outcomes, Measure measure) {
  Seconds most{};
  for (const Outcome& outcome : outcomes) most = std::max(most, std::invoke(measure, outcome));
  return most.count();
}

// The fewest workers that come within half a percent of the best goodput of any fixed count.
std::size_t best_fixed_count(const Scenario& scenario) {
  std::set<std::size_t> counts{scenario.knee, 1, 1024};
  for (std::size_t count = 2; count < 1024; count *= 2) counts.insert({count, count * 3 / 2});
  std::vector<std::pair<std::size_t, double>> sweep;
  double best = 0;
  for (const std::size_t count : counts) {
    if (count < scenario.stages) continue;
    const Outcome outcome = simulate_experiment(scenario, fixed(count), Spread::constant, 1);
    // A count that fails most items has not won, whatever else gets through.
    sweep.emplace_back(count, outcome.goodput * (1 - outcome.failed_share));
    best = std::max(best, sweep.back().second);
    if (sweep.back().second < best / 2) break;
  }
  return std::ranges::find_if(sweep, [&](auto run) { return run.second >= 0.995 * best; })->first;
}

// What matters in this scenario beside goodput: the mean for failures, and the worst for times.
std::string remarks(const Scenario& scenario, const Outcomes& outcomes) {
  if (scenario.deadline)
    return fmt::format(", p99 {:.0f} ms", 1e3 * longest(outcomes, &Outcome::p99));
  if (scenario.arrivals) {
    const double shrunk = longest(outcomes, time_to_shrink);
    const bool never = shrunk > (scenario.length - surge_ends).count() - 1;
    return fmt::format(", absorbed in {:.1f} s, {}", longest(outcomes, time_to_absorb),
                       never ? "not shrunk" : fmt::format("shrunk in {:.0f} s", shrunk));
  }
  const double failed = mean(outcomes, &Outcome::failed_share);
  return failed > 0 ? fmt::format(", {:.1f}% fail", 100 * failed) : "";
}

void print_row(const Scenario& scenario, Spread spread, std::size_t best_count,
               const std::function<Outcomes(Policy)>& measure) {
  const double best = mean(measure(fixed(best_count)), &Outcome::goodput);
  const auto cell = [&](const Outcomes& outcomes) {
    return fmt::format("{:.0f}%{}", 100 * mean(outcomes, &Outcome::goodput) / best,
                       remarks(scenario, outcomes));
  };
  const double of_eight = mean(measure(fixed(8)), &Outcome::goodput);
  const Outcomes by_guarded = measure(guarded);
  const double worst = std::ranges::min(by_guarded, {}, &Outcome::goodput).goodput;
  fmt::print("| {} | {} | {:.0f}/s with {} | {:.0f}% | {} | {} | {:.0f}% | {:.0f} |\n",
             scenario.name, to_string(spread), best, best_count, 100 * of_eight / best,
             cell(measure(classic)), cell(by_guarded), 100 * worst / best,
             mean(by_guarded, &Outcome::mean_workers));
  std::fflush(stdout);
}

void print_header() {
  fmt::print(
      "| Scenario | Service times | Best fixed | Fixed 8 | Classic | Guarded | Worst seed | "
      "Workers |\n"
      "|---|---|---|---|---|---|---|---|\n");
}

}  // namespace

void print_simulated(const std::vector<std::string>& names, const std::vector<Spread>& spreads,
                     std::uint64_t seeds) {
  print_header();
  for (const std::string& name : names) {
    const Scenario& scenario = scenario_named(name);
    const std::size_t best_count = best_fixed_count(scenario);
    for (const Spread spread : spreads) {
      print_row(scenario, spread, best_count, [&](Policy policy) {
        const bool has_luck =
            has_ceiling(policy) || spread != Spread::constant || scenario.arrivals;
        Outcomes outcomes;
        for (std::uint64_t seed = 1; seed <= (has_luck ? seeds : 1); ++seed) {
          outcomes.push_back(simulate_experiment(scenario, policy, spread, seed));
        }
        return outcomes;
      });
    }
  }
}

void print_wall_clock(const std::vector<std::string>& names, Seconds length) {
  print_header();
  for (const std::string& name : names) {
    Scenario scenario = scenario_named(name);
    scenario.length = length;
    print_row(scenario, Spread::exponential, best_fixed_count(scenario), [&](Policy policy) {
      return Outcomes{
          leat::run([&] { return run_experiment(scenario, policy, Spread::exponential, 1); })};
    });
  }
}

void print_trace(const std::string& name) {
  const Scenario& scenario = scenario_named(name);
  const auto by_classic = simulate_experiment(scenario, classic, Spread::exponential, 1).timeline;
  const auto by_guarded = simulate_experiment(scenario, guarded, Spread::exponential, 1).timeline;
  constexpr std::size_t stride = 5;
  const auto columns = [](const std::vector<Snapshot>& timeline, std::size_t i) {
    const Snapshot& now = timeline[i];
    const Snapshot before = i < stride ? Snapshot{} : timeline[i - stride];
    const double rate =
        static_cast<double>(now.good - before.good) / (now.time - before.time).count();
    return fmt::format("{},{:.0f}", now.workers, rate);
  };
  fmt::print("seconds,classic_workers,classic_rate,guarded_workers,guarded_rate\n");
  for (std::size_t i = stride - 1; i < std::min(by_classic.size(), by_guarded.size());
       i += stride) {
    fmt::print("{:.1f},{},{}\n", by_guarded[i].time.count(), columns(by_classic, i),
               columns(by_guarded, i));
  }
}

}  // namespace tuning
