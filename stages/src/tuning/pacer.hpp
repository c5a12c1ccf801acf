#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "tuning/sample.hpp"

namespace leat::detail {

/// Spaces the starts of handlers evenly, at a rate that may change.
class Pacer {
 public:
  /// How many of the `waiting` may start now, beside the `unused` ones that were allowed earlier.
  std::size_t grant(double rate, std::size_t unused, std::size_t waiting, TimePoint time) noexcept {
    const double burst = std::max(1.0, rate * late_timer.count());
    const double earned = rate * Seconds(time - std::exchange(last_, time)).count();
    // What is left of the next permit is kept, so that a round which is late loses nothing.
    credit_ = std::min(credit_ + earned, std::max(burst - static_cast<double>(unused), 0.0) + 0.5);
    const double granted =
        std::min(std::floor(credit_ + 1e-6), static_cast<double>(waiting - unused));
    credit_ -= granted;
    next_ = Delay(Seconds((1 - credit_ + std::floor(credit_ + 1e-6)) / rate)).after(time);
    return static_cast<std::size_t>(granted);
  }

  /// When there will be another.
  [[nodiscard]] TimePoint next() const noexcept { return next_; }

 private:
  /// How late a timer may be on a busy loop.
  static constexpr Seconds late_timer{0.0005};

  double credit_ = 0;
  TimePoint last_;
  TimePoint next_;
};

}  // namespace leat::detail
