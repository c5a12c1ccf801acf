#include "tuning/judge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leat::detail {
namespace {

// The slope that more workers must show to win. It ends growth where the curve turns flat.
constexpr double price = 0.1;

// Slow items that began under the last ceiling outlast the settling, so a young trial sees only
// part of what its ceiling does to latency, and overrates more workers by about lag / age. Such
// stragglers come with irregular service times, so the allowance grows with the dispersion.
constexpr double lag = 0.7;
constexpr double lag_dispersion_limit = 3;

// Added to the price once more workers have been seen to hurt. Such a backend has a sharp peak,
// where a high price costs little, and its other clients gain from the restraint.
constexpr double thrashing_surcharge = 0.3;
constexpr double thrashing_slope = -0.1;
constexpr double surcharge_decay = 0.9;  // For each verdict.

// A verdict is wrong with odds of about exp(-2 * evidence * |slope - price|), whatever the noise.
constexpr double evidence_needed = 3;

constexpr double least_dispersion = 0.1;
constexpr double least_error = 0.005;
constexpr double first_error = 0.1;       // Assumed until the noise has been measured.
constexpr double first_error_weight = 4;  // In samples, as is the memory.
constexpr double noise_memory = 12;

// Between samples of one ceiling, a change must pass this and the noise to be taken for real.
constexpr double least_change = 0.6;

// A trial is stopped early once it is surely under this share of what the lower ceiling gave.
constexpr double harmful_share = 0.7;

// A failure loses an item, so of two ceilings with equal throughput the one with fewer is better.
// Failures that have nothing to do with the ceiling lower both sides alike.
double merit(const Sample& sample) {
  return std::log(success_rate(sample) * success_share(sample));
}

double counting_variance(const Sample& sample) {
  return 1 / (sample.successes + 1);
}

}  // namespace

void Judge::compare(std::size_t best, std::size_t challenger) {
  Side kept = best == lower_.workers ? lower_ : higher_;
  if (kept.workers != best) kept = {.workers = best};
  kept.total = kept.latest.value_or(Sample{});
  lower_ = kept;
  higher_ = {.workers = challenger};
  if (challenger < best) std::swap(lower_, higher_);
}

void Judge::forget() {
  lower_ = {.workers = lower_.workers};
  higher_ = {.workers = higher_.workers};
}

bool Judge::add(const Sample& sample) {
  if (noise_samples_ == 0) {
    dispersion_ = std::max(1.0, first_error * first_error / counting_variance(sample));
    noise_samples_ = first_error_weight;
  }
  Side& side = sample.workers == lower_.workers ? lower_ : higher_;
  bool steady = true;
  if (const std::optional<Sample> earlier = side.latest) {
    const double noise = std::sqrt(variance(sample) + variance(*earlier));
    steady = std::abs(merit(sample) - merit(*earlier)) < least_change + (4 * noise);
    learn_noise(*earlier, sample);
  }
  if (!steady) forget();
  side.latest = sample;
  accumulate(side.total, sample);
  return steady;
}

std::optional<Verdict> Judge::decide() {
  if (!lower_.latest || !higher_.latest) return std::nullopt;
  const Sample& low = lower_.total;
  const Sample& high = higher_.total;
  const double step =
      std::log(static_cast<double>(high.workers) / static_cast<double>(low.workers));
  const double gain = merit(high) - merit(low);
  const double slope = gain / step;
  const double slope_variance = (variance(low) + variance(high)) / (step * step);

  const double bias =
      lag * std::min(dispersion_, lag_dispersion_limit) * ((1 / low.age) + (1 / high.age));
  const double margin = slope - bias - price - surcharge_;
  if (std::abs(margin) < evidence_needed * slope_variance) return std::nullopt;

  const bool thrashing = slope - bias < std::min(thrashing_slope, -2 * std::sqrt(slope_variance));
  surcharge_ = thrashing ? thrashing_surcharge : surcharge_ * surcharge_decay;
  const bool higher_won = margin > 0;
  const double loss = -std::expm1(higher_won ? -gain : gain);
  return Verdict{.higher_won = higher_won, .slope = slope, .loss = std::max(loss, 0.0)};
}

bool Judge::harmful(const Sample& so_far) const {
  if (so_far.workers != higher_.workers || !lower_.latest) return false;
  const auto far_below = [&](double count, double expected) {
    const double noise = std::sqrt(std::max(dispersion_, 1.0) * expected);
    return count < (harmful_share * expected) - (3 * noise);
  };
  const Sample& base = *lower_.latest;
  if (far_below(so_far.successes, success_share(base) * (so_far.successes + so_far.failures))) {
    return true;
  }
  // The items in flight get the benefit of the doubt.
  const double at_best = so_far.successes + static_cast<double>(so_far.workers);
  return pressed(so_far) && far_below(at_best, success_rate(base) * so_far.seconds);
}

double Judge::error(const Sample& sample) const {
  return std::sqrt(variance(sample));
}

double Judge::variance(const Sample& sample) const {
  return (dispersion_ * counting_variance(sample)) + (least_error * least_error);
}

void Judge::learn_noise(const Sample& earlier, const Sample& later) {
  const double difference = merit(later) - merit(earlier);
  const double seen =
      difference * difference / (counting_variance(earlier) + counting_variance(later));
  noise_samples_ = std::min(noise_samples_ + 1, noise_memory);
  // A large jump is more likely a change in the backend than noise, so it counts for only so much.
  dispersion_ += (std::min(seen, 6 * dispersion_) - dispersion_) / noise_samples_;
  dispersion_ = std::max(dispersion_, least_dispersion);
}

}  // namespace leat::detail
