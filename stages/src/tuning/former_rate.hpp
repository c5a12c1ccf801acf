#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "tuning/goodput.hpp"

namespace leat::detail {

/// The highest rate of successes that a backend has kept up lately. A burst does not count, since
/// it may have come from tokens that a rate limit had saved up.
///
/// A limit that allows much less is *stale*: it may be left over from a bad spell that has ended.
class FormerRate {
 public:
  /// Zero until three periods have passed.
  [[nodiscard]] double value() const noexcept { return value_; }

  /// Whether a limit that lets `rate` through is stale.
  [[nodiscard]] bool makes_stale(double rate) const noexcept { return rate < stale_part * value_; }

  /// For how long a stale limit must have met no refusal before a higher one is tried.
  [[nodiscard]] static Seconds calm_when_stale(const Goodput& goodput) noexcept {
    return std::max(stale_calm, stale_calm_times * goodput.mean());
  }

  void add(const Sample& success, const Goodput& goodput) noexcept {
    successes_ += success.weight;
    const Seconds length = success.time - since_;
    if (length < std::max(shortest_period, times_in_a_period * goodput.mean()) ||
        successes_ < fewest_in_a_period) {
      return;
    }
    rates_[periods_++ % rates_.size()] = successes_ / length.count();
    since_ = success.time;
    successes_ = 0;
    value_ = std::max(value_ * std::exp2(-length / half_life), std::ranges::min(rates_));
  }

 private:
  /// A limit that only keeps its margin under the backend's own allows more than this part.
  static constexpr double stale_part = 0.85;
  /// Long enough to keep the refusals few if the limit is real, and short enough to have the old
  /// rate back in 10 s if it is not. Slow handlers get so many mean times instead.
  static constexpr Seconds stale_calm{4};
  static constexpr double stale_calm_times = 6;

  /// A burst is over within two such periods, and each has enough successes to give a rate.
  static constexpr Seconds shortest_period{1};
  static constexpr double times_in_a_period = 5;
  static constexpr double fewest_in_a_period = 12;
  /// A limit that has stood for this long is the new normal, and not a bad spell.
  static constexpr Seconds half_life{1800};

  std::array<double, 3> rates_{};
  std::size_t periods_ = 0;
  TimePoint since_;
  double successes_ = 0;
  double value_ = 0;
};

}  // namespace leat::detail
