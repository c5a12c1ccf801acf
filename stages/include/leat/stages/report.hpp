#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <leat/runtime/diagnostics.hpp>
#include <leat/runtime/format.hpp>
#include <leat/stages/options.hpp>
#include <leat/stages/stats.hpp>

namespace leat {

/// One stage's line in a report.
struct StageReport : StageStats {
  /// As `Stage::name` gives it.
  std::string name{};
};

/// A supervisor's stages, and the loops, at one instant. fmt prints it as a table.
struct Report {
  /// In the order in which they were added.
  std::vector<StageReport> stages{};
  /// The stage with the highest utilization, which is the first to limit the flow. Empty while
  /// nothing flows.
  std::string bottleneck{};
  /// As `loop_stats()` gives them.
  std::vector<LoopStats> loops{};
};

/// A table with a line for each stage, the bottleneck, and a table with a line for each loop. It
/// has no last line end. A report of loops alone is `Report{.loops = leat::loop_stats()}`.
std::string to_string(const Report& report);
/// The counts and latencies, on one line.
std::string to_string(const StageStats& stats);
/// "guarded" or "classic".
std::string_view to_string(Tuning tuning) noexcept;

/// The report in Prometheus's text format.
///
/// The metrics of stages are named `leat_stage_*`, and have the stage's name as the label `stage`.
/// Bytes that are not UTF-8 are replaced, and a name that is taken gets a number. `held_back` is
/// the gauges `held_by_bytes`, `held_by_rate` and `held_by_overload`, and a quantile with no
/// samples is `NaN`.
///
/// Those of loops are named `leat_loop_*`. They have the label `loop`, and also `runtime` if that
/// is not 0.
std::string prometheus(const Report& report);

}  // namespace leat

template <>
struct fmt::formatter<leat::Report> : leat::detail::TextFormatter {};
template <>
struct fmt::formatter<leat::StageStats> : leat::detail::TextFormatter {};
template <>
struct fmt::formatter<leat::Tuning> : leat::detail::TextFormatter {};
