#pragma once

// The curves that a backend's latency may follow, on logarithmic scales. Each is level up to a
// knee, and rises beyond it. Numbers in flight are counted in steps, so that a table has the rise.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace leat::detail {

/// Twelve steps to a doubling, so the nearest is within 3% of any knee.
inline constexpr double log_of_a_step = std::numbers::ln2 / 12;

/// A tenth more workers must bring at least a hundredth more throughput to be worth having.
inline constexpr double price_of_workers = 0.1;

class CurveShape {
 public:
  /// Far more steps than lie between any knee and any number of workers.
  static constexpr int widest = 400;

  /// A `softness` of 0 is a sharp corner. `later_weight` is how much the load at a request's end
  /// counts, against that at its start.
  CurveShape(double slope, double softness, double later_weight = 0) noexcept
      : later_weight_(later_weight) {
    for (int steps = -widest; steps <= widest; ++steps) {
      const double x = steps * log_of_a_step;
      const double bend =
          softness > 0 ? softness * std::log1p(std::exp(-std::abs(x) / softness)) : 0;
      rise_[index_of(steps)] = slope * (std::max(x, 0.0) + bend);
      worth_[index_of(steps)] = (1 - price_of_workers) * x - rise(steps);
      if (worth(steps) > worth(best_)) best_ = steps;
    }
  }

  /// Servers with a queue, whose times are uneven. A wait adds the same to short and long times, so
  /// a cohort's measurement, which plays down the long ones, rises by more than the mean does. That
  /// looks like thrashing, but costs no throughput.
  static CurveShape uneven_queue() noexcept {
    // Between what exponential and bimodal times give.
    constexpr double excess = 0.45;
    constexpr double onset = 0.4;
    CurveShape shape(1, 0);
    for (int steps = 0; steps <= widest; ++steps) {
      shape.rise_[index_of(steps)] += excess * -std::expm1(-steps * log_of_a_step / onset);
    }
    return shape;
  }

  /// How far the logarithm of the latency is above the level, `steps` beyond the knee.
  [[nodiscard]] double rise(int steps) const noexcept { return rise_[index_of(steps)]; }
  [[nodiscard]] double rise(int steps, double fraction) const noexcept {
    return rise(steps) + fraction * (rise(steps + 1) - rise(steps));
  }
  /// The logarithm of the throughput there, less the price of the workers, and where that is most.
  [[nodiscard]] double worth(int steps) const noexcept { return worth_[index_of(steps)]; }
  [[nodiscard]] double worth(int steps, double fraction) const noexcept {
    return worth(steps) + fraction * (worth(steps + 1) - worth(steps));
  }
  [[nodiscard]] double later_weight() const noexcept { return later_weight_; }
  [[nodiscard]] int best() const noexcept { return best_; }

 private:
  static std::size_t index_of(int steps) noexcept {
    return static_cast<std::size_t>(steps) + widest;
  }

  std::array<double, 2 * widest + 1> rise_{};
  std::array<double, 2 * widest + 1> worth_{};
  int best_ = -widest;
  double later_weight_;
};

inline const auto& curve_shapes() {
  static const std::array shapes{
      CurveShape(1, 0),            // Servers with a queue,
      CurveShape::uneven_queue(),  // and whose times are uneven.
      CurveShape(1.5, 0),          // Thrashing,
      CurveShape(2.2, 0),          // and worse thrashing,
      CurveShape(3, 0),            // up to
      CurveShape(5, 0),            // a cliff.
      CurveShape(1.3, 0.15),       // A corner that a varying load has blurred.
      CurveShape(1.25, 0, 0.5),    // Processors that are shared among the requests as they go,
      CurveShape(1.8, 0, 0.5),     // and with much overhead.
      CurveShape(2, 0.6),          // The universal scalability law.
      CurveShape(1, 1),            // Amdahl's law.
  };
  return shapes;
}

}  // namespace leat::detail
