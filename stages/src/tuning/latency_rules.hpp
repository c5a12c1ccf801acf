#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "tuning/cohorts.hpp"
#include "tuning/crowding.hpp"
#include "tuning/latency_model.hpp"
#include "tuning/prober.hpp"

namespace leat::detail {

/// How many workers a backend's latency allows: the model's best number, as far as the *reach*
/// goes, and now and then a probe. The reach is how far the stage dares to go on what it has seen.
/// It grows with each quick success, which is much sooner than a cohort can be measured.
class LatencyRules {
 public:
  struct State {
    /// Whether work waits that only the ceiling keeps from starting, and whether more is welcome.
    bool pressed;
    bool queue_has_room;
    /// The limit that refusals have set.
    double refusal_limit;
    /// Whether refusals have set a limit on the rate.
    bool paced = false;
  };

  LatencyRules(const Goodput& goodput, std::size_t lowest, std::size_t highest);

  void observe(const Sample& sample);
  void update(TimePoint time, const State& state);

  /// It includes the handlers that seem to hang, which are not taken to load the backend.
  [[nodiscard]] double workers() const noexcept;
  [[nodiscard]] double in_flight() const noexcept { return cohorts_.in_flight(); }
  /// Why that is the number, for the log.
  [[nodiscard]] std::string reason() const;
  /// When `update` is due, if no sample comes before.
  [[nodiscard]] TimePoint next_update(bool pressed) const noexcept;

 private:
  /// Cohorts in a row that had no success. Each slow one halves the reach.
  struct Dive {
    Measurement first;
    int depth = 0;
  };

  void note_cancelled(const Sample& sample) noexcept;
  void take(Measurement measurement, bool pressed);
  void learn(const Measurement& measurement, bool pressed);
  void grow_before_first_end(TimePoint time, const State& state) noexcept;
  [[nodiscard]] bool shows_no_knee(const Measurement& measurement) const noexcept;
  [[nodiscard]] double target() const noexcept;
  [[nodiscard]] bool is_crowded() const noexcept { return crowding_.seems_crowded(); }
  [[nodiscard]] std::optional<Prober::Plan> plan_probe(const State& state) const noexcept;
  [[nodiscard]] Prober::Plan size_probe(double center, bool pressed) const noexcept;

  const Goodput& goodput_;
  const double highest_;
  Cohorts cohorts_{goodput_};
  LatencyModel model_;
  /// The model as it was before the last measurement.
  LatencyModel earlier_model_;
  Crowding crowding_;
  Prober prober_;

  double reach_;
  /// How far it has grown since the last measurement, because no call had time enough left.
  double starved_reach_ = 0;
  bool paced_ = false;
  TimePoint last_success_;
  /// Until a handler has ended, when the reach grows next. `TimePoint::max()` once one has.
  std::optional<TimePoint> next_cold_step_;
  std::optional<Dive> dive_;

  /// From the last measurement: the number in flight, the part of the throughput that not knowing
  /// the curve may be costing, and how steeply latency rises.
  double load_ = 0;
  double regret_ = 0;
  double slope_ = 1;
  /// For how many more cohorts the best number counts as rising.
  double rising_for_ = 0;
  /// The most workers that have lately been both in use and worth having.
  double former_best_ = 0;
  /// The logarithm of the least latency that any cohort has had.
  double log_least_ = std::numeric_limits<double>::max();
  /// A success within this time lets the reach grow.
  Seconds quick_{};
};

}  // namespace leat::detail
