#pragma once

#include <cstddef>
#include <vector>

#include "tuning/cohorts.hpp"

namespace leat::detail {

/// What is known of how a backend's latency grows with the number of requests in flight.
///
/// It keeps every shape of curve with every knee as a candidate. Each candidate has a probability,
/// and its own estimate of the backend's level: the latency below the knee. A measurement updates
/// both, by Bayes's rule and a Kalman filter. Between any two measurements the knee may have moved
/// or the level jumped, so no belief is ever final.
class LatencyModel {
 public:
  /// `highest` is the most workers that there can be.
  explicit LatencyModel(std::size_t highest) noexcept;

  void learn(const Measurement& measurement);
  [[nodiscard]] bool has_learned() const noexcept { return !candidates_.empty(); }

  /// The number of workers with the highest expected throughput, less their price.
  [[nodiscard]] double best() const noexcept { return best_; }
  /// The expected logarithm of the latency, in seconds.
  [[nodiscard]] double log_seconds_at(double in_flight) const noexcept;
  /// The part of the throughput that is expected to be lost by not knowing the curve, if there is
  /// work for `demand` workers.
  [[nodiscard]] double regret(double demand) const noexcept;
  /// The variance of what the curves fail to explain, beyond the spread of the handlers' times.
  [[nodiscard]] double misfit() const noexcept { return misfit_; }

 private:
  struct Candidate {
    std::size_t shape;
    int knee;
    double probability;
    double level;
    double variance;
  };

  /// Where a knee that moves may land, and what level it then has.
  struct Move {
    std::vector<double> to_shape;
    std::vector<double> to_knee;
    double level = 0;
    double variance = 0;
  };

  void begin(const Measurement& measurement);
  [[nodiscard]] Move expected_move(int present_step) const;
  [[nodiscard]] double worth(double workers) const noexcept;
  void choose() noexcept;

  int knees_;
  std::vector<Candidate> candidates_;
  double best_;
  double misfit_;
};

}  // namespace leat::detail
