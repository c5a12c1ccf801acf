#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "tuning/failure_rules.hpp"
#include "tuning/latency_rules.hpp"
#include "tuning/stall_rule.hpp"
#include "tuning/unpaced_goodput.hpp"

namespace leat::detail {

/// What the stages under a ceiling have to do.
struct Pressure {
  /// The handlers that run, and the work that more workers could start.
  std::size_t active = 0;
  std::size_t waiting = 0;
  bool queue_is_full = false;
};

/// How many of a guarded stage's handlers may run at once, and how many may start in a second. It
/// is the lower of what the backend's latency and its failures allow, unless the stage is stalled.
///
/// All of the rules are state machines with no clock or lock: samples go in, and numbers come out.
class Ceiling {
 public:
  /// It stays within `1 <= lowest <= highest`.
  Ceiling(std::size_t lowest, std::size_t highest);

  /// Samples come in the order of their times, but may come late.
  void observe(const Sample& sample);
  /// For a scan that finds work waiting for the ceiling. See `StallRule::Scan`.
  void scan(TimePoint time, bool waits_only_for_tasks, bool on_cycle) noexcept;
  /// Brings the limits up to date.
  void update(TimePoint time, const Pressure& pressure);

  [[nodiscard]] std::size_t workers() const noexcept { return workers_; }
  [[nodiscard]] double rate() const noexcept { return rate_; }
  /// Whether work waits that only `workers` keeps from starting, and whether that can still rise.
  [[nodiscard]] bool is_pressed() const noexcept { return pressed_; }
  [[nodiscard]] bool can_rise() const noexcept { return workers_ < highest_; }
  /// Why the limits are what they are, for the log.
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] std::string reason_for_rate() const { return failures_.reason(); }

  /// `update` is due after this many samples or at this time, whichever is first.
  [[nodiscard]] std::size_t samples_wanted() const noexcept;
  [[nodiscard]] TimePoint next_update() const noexcept {
    return std::min(latency_.next_update(pressed_), failures_due_);
  }

 private:
  [[nodiscard]] bool is_pressed_by(const Pressure& pressure) const noexcept;

  std::size_t lowest_;
  std::size_t highest_;
  Goodput goodput_;
  LatencyRules latency_{goodput_, lowest_, highest_};
  FailureRules failures_;
  StallRule stall_;
  UnpacedGoodput unpaced_;

  std::size_t workers_ = lowest_;
  double rate_ = unlimited;
  TimePoint failures_due_ = TimePoint::max();
  bool pressed_ = false;
  bool has_waiting_ = false;
};

}  // namespace leat::detail
