#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <leat/stages.hpp>

#include "backend.hpp"

namespace tuning {

/// A backend, and the load that stages bring to it.
struct Scenario {
  std::string name;
  Model model;
  /// The fixed count that the model makes best, which a sweep tries beside its usual ones.
  std::size_t knee = 1;
  Seconds length{60};
  std::size_t stages = 1;
  bool share_ceiling = false;  ///< Needs four stages.
  /// Poisson arrivals a second, by the time. Without it the stages always have a backlog.
  std::function<double(Seconds)> arrivals{};
  /// If set, an item counts only if it is done this soon after its arrival. The stages then shed
  /// after a quarter of it, and what finds the queue full is refused.
  std::optional<Seconds> deadline{};
  /// Goodput is taken up to this time, so that a pool gains nothing by catching up later.
  Seconds counted_until = Seconds::max();
};

/// How the stages choose their workers.
struct Policy {
  leat::Tuning tuning = leat::Tuning::guarded;
  std::optional<std::size_t> fixed{};  ///< For all the stages together.
};

inline constexpr Policy guarded{};
inline constexpr Policy classic{.tuning = leat::Tuning::classic};
constexpr Policy fixed(std::size_t workers) {
  return {.fixed = workers};
}

constexpr bool has_ceiling(Policy policy) {
  return policy.tuning == leat::Tuning::guarded && !policy.fixed;
}

/// The defaults, but for `max_workers`, with `policy` applied to one of `stages` stages.
leat::StageOptions stage_options(Policy policy, std::size_t stages = 1);

/// The state of a run, every tenth of a second.
struct Snapshot {
  Seconds time{};
  std::uint64_t good = 0;  ///< Successes so far, without those that missed the deadline.
  std::size_t workers = 0;
  Seconds longest_wait{};  ///< From arrival to handler, since the last snapshot.
};

struct Outcome {
  std::vector<Snapshot> timeline;
  double goodput = 0;  ///< A second.
  double mean_workers = 0;
  double failed_share = 0;
  Seconds p99{};  ///< From arrival to success; only with a deadline.
};

/// Runs `scenario` through real stages and a real supervisor, on the clock of the current loop.
leat::Task<Outcome> run_experiment(const Scenario& scenario, Policy policy, Spread spread,
                                   std::uint64_t seed);

/// The same, on virtual time.
Outcome simulate_experiment(const Scenario& scenario, Policy policy, Spread spread,
                            std::uint64_t seed);

}  // namespace tuning
