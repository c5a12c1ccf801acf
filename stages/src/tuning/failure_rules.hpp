#pragma once

#include <optional>
#include <string>

#include "tuning/background_errors.hpp"
#include "tuning/former_rate.hpp"
#include "tuning/refusal_limit.hpp"

namespace leat::detail {

/// Tells apart the three causes of prompt failures, and answers each. Background errors are
/// excused. Refusals set a limit. When everything fails, the backend is down or the items are bad:
/// the stage then runs at half, and has its old limits back with the first success.
///
/// A failure is *prompt* if it came too soon for the backend to have done the work. Slower ones are
/// left to `LatencyRules`.
class FailureRules {
 public:
  /// `in_flight` is the number of handlers that run now. `held_back` says that work is waiting.
  void observe(const Sample& sample, const Goodput& goodput, double in_flight, bool held_back);

  /// For a stage whose work is held back. It is due at the time that it last returned.
  TimePoint update(TimePoint time, const Goodput& goodput) noexcept;

  [[nodiscard]] Limits limits() const noexcept;
  /// Whether refusals have set a limit on the rate.
  [[nodiscard]] bool is_paced() const noexcept { return refusals_.is_paced(); }
  /// Why the limits are what they are, for the log.
  [[nodiscard]] std::string reason() const;

 private:
  /// Failures since which nothing has started that succeeded.
  struct Run {
    TimePoint start;
    double workers_before;
    RefusalLimit refusals_before;
    double failures = 0;
    bool is_outage = false;
    /// What holds for as long as it is one.
    Limits limits{};
  };

  /// Cuts the limit for a failure that the handler calls an overload. While those are in doubt, it
  /// makes the cause unknown instead.
  void judge_overload(Sample& overload, const Goodput& goodput, double in_flight) noexcept;
  void extend_run(const Sample& failure, const Goodput& goodput) noexcept;
  void end_run(TimePoint time) noexcept;
  bool is_prompt(const Sample& failure, const Goodput& goodput) noexcept;
  [[nodiscard]] bool is_outage() const noexcept;
  [[nodiscard]] bool is_steady(TimePoint time, const Goodput& goodput) const noexcept;

  BackgroundErrors background_;
  RefusalLimit refusals_;
  FormerRate former_rate_;
  TimePoint last_failure_;
  TimePoint doubts_overloads_until_;
  double successes_in_doubt_ = 0;
  std::optional<Run> run_;
  /// How long the last run with enough failures for an outage was, and the successes since.
  Seconds last_long_run_{};
  double successes_since_run_ = 0;
  /// Of the last few failures. At first, one that is prompt is enough.
  double prompt_share_ = 0.6;
  /// Refusals that cuts have not stopped, and after how many of them it tests for background.
  double unexplained_ = 0;
  double patience_ = 1;
};

}  // namespace leat::detail
