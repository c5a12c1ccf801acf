#pragma once

// Runs a stage with a real handler and an endless backlog, on the wall clock.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <leat/io.hpp>

#include "experiment.hpp"

namespace tuning {

struct Measured {
  double rate = 0;
  double late_rate = 0;     // Over the second half of the run,
  double late_workers = 0;  // as is this mean.
};

inline leat::Task<Measured> watch(const leat::Stage<std::uint64_t>& stage, Seconds length) {
  constexpr int looks = 50;
  const auto rate_since = [&](leat::TimePoint time, std::uint64_t done) {
    return static_cast<double>(stage.stats().done - done) / Seconds(leat::now() - time).count();
  };
  const leat::TimePoint start = leat::now();
  co_await leat::sleep(length / 2);
  const leat::TimePoint middle = leat::now();
  const std::uint64_t done_by_middle = stage.stats().done;
  double workers = 0;
  for (int i = 0; i < looks; ++i) {
    co_await leat::sleep(length / 2 / looks);
    workers += static_cast<double>(stage.stats().workers) / looks;
  }
  co_return Measured{rate_since(start, 0), rate_since(middle, done_by_middle), workers};
}

template <class Handler>
leat::Task<Measured> measure_backlog(leat::StageOptions options, Seconds length, Handler handler) {
  leat::Stage<std::uint64_t> stage(options, std::move(handler));
  stage.on_drop([](std::uint64_t /*item*/) {});
  leat::Supervisor supervisor(stage);
  const auto feed = [&]() -> leat::Task<> {
    for (std::uint64_t item = 0;; ++item) co_await stage.inject(std::uint64_t{item});
  };
  const auto finished = co_await leat::when_any(watch(stage, length), supervisor.run(feed));
  co_return *std::get<0>(finished);
}

/// Prints a row for each fixed count and each tuning. Guarded runs for ten times `length`, and then
/// so does the best fixed count, since a backend may slow down over a long run. The two take turns
/// for `rounds`, which evens out the drift of a shared machine. `reset` is called before each run.
template <class Handler>
void print_sweep(
    const leat::StageOptions& base, Seconds length, const Handler& handler, int rounds = 1,
    const std::function<void()>& reset = [] {}) {
  const auto print_row = [&](const std::string& name, Policy policy, Seconds time) {
    reset();
    leat::StageOptions options = base;
    options.tuning = policy.tuning;
    if (policy.fixed) options.min_workers = options.max_workers = *policy.fixed;
    const Measured result = leat::run([&] { return measure_backlog(options, time, handler); });
    fmt::print("| {} | {:.0f} | {:.0f} | {:.1f} |\n", name, result.rate, result.late_rate,
               result.late_workers);
    std::fflush(stdout);
    return result.rate;
  };
  fmt::print(
      "| Policy | Items/s | Items/s, second half | Workers, second half |\n|---|---|---|---|\n");
  std::size_t best_count = 1;
  double best_rate = 0;
  for (std::size_t count = 1; count <= 64; count *= 2) {
    const double rate = print_row(fmt::format("fixed {}", count), fixed(count), length);
    if (rate <= best_rate) continue;
    best_rate = rate;
    best_count = count;
  }
  print_row("classic", classic, length);
  const std::string best_name = fmt::format("fixed {}, for as long", best_count);
  double tuned = 0;
  double best = 0;
  for (int round = 0; round < rounds; ++round) {
    tuned += print_row("guarded", guarded, 10 * length);
    best += print_row(best_name, fixed(best_count), 10 * length);
  }
  fmt::print("\nGuarded gets {:.0f}% of the best fixed count.\n", 100 * tuned / best);
}

}  // namespace tuning
