#include "experiment.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <iterator>
#include <random>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace tuning {
namespace {

using namespace std::chrono_literals;

// A pool that keeps a refusing backend busy fails millions of items a second, each with a throw,
// so a run ends at this many.
constexpr std::uint64_t most_failures = 100'000;

class Experiment {
 public:
  Experiment(const Scenario& scenario, Policy policy, Spread spread, std::uint64_t seed)
      : scenario_(scenario),
        backend_(scenario.model, spread, seed),
        random_(~seed),
        shares_ceiling_(scenario.share_ceiling && has_ceiling(policy)) {
    leat::StageOptions options = stage_options(policy, scenario.stages);
    if (scenario.deadline) {
      options.shed_after = std::chrono::round<leat::Duration>(*scenario.deadline / 4);
    }
    for (std::size_t i = 0; i < scenario.stages; ++i) {
      options.name = fmt::format("client-{}", i);
      Stage& stage = stages_.emplace_back(options, [this](Seconds item) { return handle(item); });
      stage.on_error([this](const std::exception_ptr& /*error*/) {
        if (++failed_ == most_failures) hopeless_.set();
      });
      stage.on_drop([](Seconds /*item*/) {});
    }
  }

  leat::Task<Outcome> run() {
    leat::Supervisor supervisor;
    for (Stage& stage : stages_) supervisor.add(stage);
    if (shares_ceiling_) {
      supervisor.share_ceiling(stages_.at(0), stages_.at(1), stages_.at(2), stages_.at(3));
    }
    const auto feed_all = [&] {
      return leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
        for (Stage& stage : stages_) scope.spawn([this, &stage] { return feed(stage); });
        co_return;
      });
    };
    co_await leat::when_any(watch(), supervisor.run(feed_all));
    co_return summarize();
  }

 private:
  using Stage = leat::Stage<Seconds>;  // An item is its time of arrival.

  leat::Task<> handle(Seconds arrival) {
    longest_wait_ = std::max(longest_wait_, backend_.elapsed() - arrival);
    const bool success = co_await backend_.request();
    if (!success) throw std::runtime_error("the backend refused");
    const Seconds latency = backend_.elapsed() - arrival;
    if (scenario_.deadline) latencies_.push_back(latency);
    if (latency <= scenario_.deadline.value_or(latency)) ++good_;
  }

  leat::Task<> feed(Stage& stage) {
    while (!scenario_.arrivals) co_await stage.inject(backend_.elapsed());
    for (Seconds arrival{};;) {
      arrival += Seconds(std::exponential_distribution<>(scenario_.arrivals(arrival))(random_));
      if (const Seconds early = arrival - backend_.elapsed(); early > 0s) {
        co_await leat::sleep(early);
      }
      if (scenario_.deadline) {
        (void)stage.try_inject(Seconds(arrival));
      } else {
        co_await stage.inject(Seconds(arrival));
      }
    }
  }

  leat::Task<> watch() {
    while (backend_.elapsed() < scenario_.length && failed_ < most_failures) {
      (void)co_await leat::timeout(100ms, hopeless_.wait());
      Snapshot snapshot{.time = backend_.elapsed(),
                        .good = good_,
                        .longest_wait = std::exchange(longest_wait_, {})};
      for (const Stage& stage : stages_) snapshot.workers += stage.stats().workers;
      timeline_.push_back(snapshot);
    }
  }

  Outcome summarize() {
    Outcome outcome{.timeline = std::move(timeline_)};
    const Snapshot& counted = *std::prev(
        std::ranges::upper_bound(outcome.timeline, scenario_.counted_until, {}, &Snapshot::time));
    outcome.goodput = static_cast<double>(counted.good) / counted.time.count();
    outcome.failed_share =
        static_cast<double>(failed_) / std::max(static_cast<double>(good_ + failed_), 1.0);
    for (const Snapshot& snapshot : outcome.timeline) {
      outcome.mean_workers += static_cast<double>(snapshot.workers);
    }
    outcome.mean_workers /= static_cast<double>(outcome.timeline.size());
    if (!latencies_.empty()) {
      const auto p99 = latencies_.begin() + (std::ssize(latencies_) * 99 / 100);
      std::ranges::nth_element(latencies_, p99);
      outcome.p99 = *p99;
    }
    return outcome;
  }

  const Scenario& scenario_;
  Backend backend_;
  std::mt19937_64 random_;
  bool shares_ceiling_;
  std::uint64_t good_ = 0;
  std::uint64_t failed_ = 0;
  leat::Event hopeless_;
  Seconds longest_wait_{};
  std::vector<Seconds> latencies_;
  std::vector<Snapshot> timeline_;
  std::deque<Stage> stages_;
};

}  // namespace

leat::StageOptions stage_options(Policy policy, std::size_t stages) {
  leat::StageOptions options{.max_workers = 1024, .tuning = policy.tuning};
  if (policy.fixed) {
    options.min_workers = options.max_workers = std::max<std::size_t>(*policy.fixed / stages, 1);
  }
  return options;
}

leat::Task<Outcome> run_experiment(const Scenario& scenario, Policy policy, Spread spread,
                                   std::uint64_t seed) {
  Experiment experiment(scenario, policy, spread, seed);
  co_return co_await experiment.run();
}

Outcome simulate_experiment(const Scenario& scenario, Policy policy, Spread spread,
                            std::uint64_t seed) {
  return leat::simulate([&]() -> leat::Task<Outcome> {
    // Trials follow the clock, so the time of the start is part of the luck.
    co_await leat::sleep(Seconds(1.37) * seed);
    co_return co_await run_experiment(scenario, policy, spread, seed);
  });
}

}  // namespace tuning
