#include "tuning/goodput.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leat::detail {
namespace {

/// The means are of the last two successes of each worker, and of enough to be within a fifth.
constexpr double remembered_for_each_worker = 2;
constexpr double fewest_remembered = 32;

/// A gap this many times the usual one is a pause in the work, and says nothing about its rate.
constexpr double longest_gap = 8;

/// Exponential and lognormal times have a mean under twice their geometric mean.
constexpr double most_skew = 3;
/// Times within about a third of one another have one under this.
constexpr double even_skew = 1.05;

/// The slowest time moves up and down by steps that balance when this part of the times is above
/// it.
constexpr double slow_part = 0.02;
constexpr double quantile_step = 0.1;

/// Far enough under the typical time that the noise in that does not hide a refusal.
constexpr double prompt_part = 0.6;

}  // namespace

void Goodput::add(const Sample& success) noexcept {
  const Seconds took = std::max(success.took, Duration(1));
  Seconds gap = (success.time - std::exchange(last_, success.time)) / double(success.weight);
  if (!known()) gap = took;
  if (count_ >= longest_gap) gap = std::min(gap, longest_gap * gap_ + mean_);

  const double memory = remembered_for_each_worker * success.in_flight / success.weight;
  count_ = std::min(count_ + 1, std::max(memory, fewest_remembered));
  log_seconds_ += (std::log(took.count()) - log_seconds_) / count_;
  typical_ = Seconds(std::exp(log_seconds_));
  mean_ += (took - mean_) / count_;
  gap_ += (gap - gap_) / count_;
  slowest_ *= took > slowest_ ? 1 + quantile_step * (1 - slow_part) : 1 - quantile_step * slow_part;
  slowest_ = std::max(slowest_, typical_);
}

bool Goodput::is_settled() const noexcept {
  return count_ >= fewest_remembered;
}

Seconds Goodput::mean() const noexcept {
  return std::min(mean_, most_skew * typical_);
}

bool Goodput::is_even() const noexcept {
  return mean_ < even_skew * typical_;
}

bool Goodput::is_prompt(const Sample& failure) const noexcept {
  return !known() || failure.took < prompt_part * typical_;
}

}  // namespace leat::detail
