#pragma once

#include "tuning/sample.hpp"

namespace leat::detail {

/// How long a stage's recent successes took, and how fast they came. All is zero before the first.
class Goodput {
 public:
  void add(const Sample& success) noexcept;
  /// Leaves the time since the last success out of the rate.
  void skip_to(TimePoint time) noexcept { last_ = time; }

  [[nodiscard]] bool known() const noexcept { return count_ > 0; }
  /// The first few to end are the quick ones.
  [[nodiscard]] bool is_settled() const noexcept;
  /// The geometric mean of their times, which a few slow ones hardly move.
  [[nodiscard]] Seconds typical() const noexcept { return typical_; }
  /// The plain mean, as far as that is not the work of a few.
  [[nodiscard]] Seconds mean() const noexcept;
  /// The time within which all but a fiftieth end.
  [[nodiscard]] Seconds slowest() const noexcept { return slowest_; }
  /// Successes a second.
  [[nodiscard]] double rate() const noexcept { return gap_.count() > 0 ? 1 / gap_.count() : 0; }
  /// How many handlers that will succeed are in flight, by Little's law.
  [[nodiscard]] double in_flight() const noexcept { return rate() * mean().count(); }

  /// For how long it looks back.
  [[nodiscard]] Seconds memory() const noexcept { return count_ * gap_; }
  /// Whether they all take about the same time.
  [[nodiscard]] bool is_even() const noexcept;
  /// Whether a failure came so soon that the backend cannot have done the work.
  [[nodiscard]] bool is_prompt(const Sample& failure) const noexcept;

 private:
  double count_ = 0;
  double log_seconds_ = 0;
  Seconds typical_{};
  Seconds mean_{};
  Seconds gap_{};
  Seconds slowest_{};
  TimePoint last_;
};

}  // namespace leat::detail
