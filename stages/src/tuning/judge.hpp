#pragma once

#include <cstddef>
#include <optional>

#include "tuning/sample.hpp"

namespace leat::detail {

/// Which of two ceilings is the better, and by how much.
struct Verdict {
  bool higher_won = false;
  /// The slope of throughput against workers, on logarithmic scales: 1 when each worker adds its
  /// full share, 0 when more workers change nothing, and negative when they hurt.
  double slope = 0;
  /// The share of the winner's throughput that was given up while the loser ran.
  double loss = 0;
};

/// Compares two ceilings by a sequential test: a clear difference takes one sample of each, and a
/// faint or noisy one takes as many as it needs. It learns the noise from the samples themselves.
class Judge {
 public:
  /// Turns to a new pair of ceilings. The latest sample of `best` still counts.
  void compare(std::size_t best, std::size_t challenger);

  /// Drops the samples, but not what they taught about noise.
  void forget();

  /// Adds a sample of one of the two ceilings. Returns false if it is so far from the last one
  /// that the backend must have changed; the earlier samples are then dropped.
  bool add(const Sample& sample);

  /// Gives the verdict, if the evidence is enough for one.
  std::optional<Verdict> decide();

  /// Whether an unfinished trial of the higher ceiling is already doing plain harm.
  [[nodiscard]] bool harmful(const Sample& so_far) const;

  /// The relative standard error of `sample`.
  [[nodiscard]] double error(const Sample& sample) const;

 private:
  struct Side {
    std::size_t workers = 0;
    std::optional<Sample> latest{};
    Sample total{};
  };

  [[nodiscard]] double variance(const Sample& sample) const;
  void learn_noise(const Sample& earlier, const Sample& later);

  Side lower_;
  Side higher_;
  // The variance of a count over its mean: 1 for exponential service times, less for regular
  // ones, and far more on a machine that is busy with other things.
  double dispersion_ = 1;
  double noise_samples_ = 0;
  double surcharge_ = 0;  // On the price of workers, after thrashing.
};

}  // namespace leat::detail
