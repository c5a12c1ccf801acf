#pragma once

#include <optional>

#include "tuning/sample.hpp"

namespace leat::detail {

/// Now and then runs one cohort with fewer workers, and one with more. Only that shows whether a
/// change of latency came from the stage's own load, and whether the backend has grown.
///
/// Probes keep to slots of the clock, whose lengths are powers of two. So stages and processes that
/// share a backend go down and up together without knowing of one another, and each sees what they
/// do to it jointly.
class Prober {
 public:
  struct Plan {
    /// The number of workers between probes, and by what logarithm to go down and up from it at the
    /// most. With no `up`, it tries only fewer.
    double center = 1;
    double down = 0;
    std::optional<double> up{};
    /// How long each should last, and in how many such spans the two come round: 0 for the fewest.
    Seconds span{};
    double period = 0;
  };

  /// Follows the clock. With no plan, no probe begins. True if one has begun or ended.
  bool update(TimePoint time, const std::optional<Plan>& plan) noexcept;

  /// The number of workers, during a probe.
  [[nodiscard]] std::optional<double> workers() const noexcept { return workers_; }
  [[nodiscard]] TimePoint end() const noexcept { return workers_ ? end_ : TimePoint::max(); }

 private:
  std::optional<double> workers_;
  bool down_ = false;
  TimePoint end_;
  Duration slot_{};
  /// The part of the planned step up that this probe takes.
  double part_ = 1;
};

}  // namespace leat::detail
