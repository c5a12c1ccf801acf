#pragma once

#include <cmath>

#include "tuning/goodput.hpp"
#include "tuning/limits.hpp"

namespace leat::detail {

/// Searches for the rate at which a backend begins to refuse, and stays just under it.
///
/// The rate always rises, and a refusal cuts it by a *margin*. The margin shrinks when the rate has
/// had to climb to be refused again, and grows when it has not. The smaller it is, the slower the
/// climb: so the search is quick far from the backend's limit, and is seldom refused near it. Past
/// the rate that was last refused, the climb gains speed, since the limit has evidently moved.
class RateLimit {
 public:
  RateLimit(double guess, const Calm& calm, TimePoint time) noexcept;

  /// `held_back` says that work is waiting. `is_stale` says that the backend has done much better.
  void start(const Sample& start, bool held_back, bool is_stale, const Goodput& goodput) noexcept;
  /// True if it was news, and so has cut the rate.
  bool refuse(const Sample& failure, const Calm& calm) noexcept;

  [[nodiscard]] double value() const noexcept { return base_ * std::exp(rise_); }
  /// Whether it has passed the rate that was last refused.
  [[nodiscard]] bool is_trial() const noexcept { return rise_ > margin_; }
  /// Whether the last refusal came before it had climbed much.
  [[nodiscard]] bool persists() const noexcept { return persists_; }
  /// False if something else keeps the stage well under it.
  [[nodiscard]] bool is_in_use() const noexcept;
  /// Whether it has risen so far that the backend seems to have no limit any more.
  [[nodiscard]] bool is_outgrown() const noexcept;
  /// Whether it has been refused again and again under rates that the backend had kept up.
  [[nodiscard]] bool is_futile() const noexcept;

 private:
  void count_falls(double refused, double proven, double calms) noexcept;

  /// The rate after the last cut, and the logarithms of that cut and of the rise since.
  double base_;
  double margin_;
  double rise_ = 0;
  Calm calm_;
  bool persists_ = false;
  /// The best rate of successes between two refusals since the last fall, and the recent falls.
  double proven_ = 0;
  double falls_ = 0;

  /// The starts since the one whose refusal made the last cut, less those that were refused.
  double unrefused_ = 0;
  TimePoint refused_start_;
  TimePoint last_cut_;
  /// The recent mean time between starts.
  Seconds gap_;
  TimePoint last_start_;
  TimePoint last_held_back_;
};

}  // namespace leat::detail
