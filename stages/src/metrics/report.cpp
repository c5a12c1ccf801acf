#include <algorithm>

#include <leat/runtime/detail/text.hpp>
#include <leat/stages/report.hpp>

namespace leat {
namespace {

/// Three digits, and the unit that suits them.
std::string brief(Duration duration) {
  auto value = static_cast<double>(duration.count());
  for (const char* unit : {"ns", "us", "ms"}) {
    if (value < 999.5) return fmt::format("{:.3g}{}", value, unit);
    value /= 1000;
  }
  return value < 999.5 ? fmt::format("{:.3g}s", value) : fmt::format("{:.0f}s", value);
}

std::string brief(const Latency& latency) {
  return latency.samples == 0 ? "-" : brief(latency.p50) + "/" + brief(latency.p99);
}

std::string brief_bytes(std::size_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"", "K", "M"}) {
    if (value < 999.5) return fmt::format("{:.3g}{}", value, unit);
    value /= 1024;
  }
  return fmt::format("{:.3g}G", value);
}

std::string_view cause_of(HeldBack held_back) {
  if (held_back == HeldBack::by_bytes) return "max_bytes";
  return held_back == HeldBack::by_rate ? "a limit on its rate" : "an overloaded backend";
}

std::string stage_table(const Report& report) {
  std::size_t width = std::string_view("stage").size();
  for (const StageReport& stage : report.stages) {
    width = std::max(width, detail::escape_controls(stage.name).size());
  }
  const auto line = [&](std::string_view name, const auto&... cells) {
    return fmt::format(
        "{:<{}} {:>6} {:>7} {:>4} {:>7} {:>9} {:>13} {:>15} {:>9} {:>6} {:>7} {:>7} {:>6}\n",
        detail::escape_controls(name), width, cells...);
  };

  std::string text = line("stage", "queued", "workers", "busy", "ceiling", "rate/s", "wait p50/p99",
                          "service p50/p99", "done", "failed", "dropped", "retries", "bytes");
  for (const StageReport& stage : report.stages) {
    text += line(stage.name, stage.queued, stage.workers, stage.busy, stage.ceiling,
                 fmt::format("{:.0f}", stage.rate), brief(stage.wait), brief(stage.service),
                 stage.done, stage.failed, stage.dropped, stage.retries, brief_bytes(stage.bytes));
  }
  for (const StageReport& stage : report.stages) {
    if (stage.held_back == HeldBack::no) continue;
    text += fmt::format("{} is held back by {}\n", detail::escape_controls(stage.name),
                        cause_of(stage.held_back));
  }
  return text + "bottleneck: " +
         (report.bottleneck.empty() ? "none" : detail::escape_controls(report.bottleneck));
}

std::string loop_table(const std::vector<LoopStats>& loops) {
  const auto line = [](const auto&... cells) {
    return fmt::format("{:<5} {:>12} {:>12} {:>7} {:>7} {:>7}", cells...);
  };
  std::string text = line("loop", "turns", "system calls", "uptime", "busy", "cpu");
  for (const LoopStats& loop : loops) {
    const std::string name = loop.runtime == 0 ? fmt::to_string(loop.index)
                                               : fmt::format("{}.{}", loop.runtime, loop.index);
    text += '\n' + line(name, loop.turns, loop.system_calls, brief(loop.uptime), brief(loop.busy),
                        brief(loop.cpu));
  }
  return text;
}

}  // namespace

std::string to_string(const Report& report) {
  if (report.loops.empty()) return stage_table(report);
  if (report.stages.empty()) return loop_table(report.loops);
  return stage_table(report) + '\n' + loop_table(report.loops);
}

std::string to_string(const StageStats& stats) {
  return fmt::format(
      "queued {}, workers {}, busy {}, ceiling {}, accepted {}, done {}, failed {}, dropped {}, "
      "refused {}, wait {}, service {}, retries {}, bytes {}",
      stats.queued, stats.workers, stats.busy, stats.ceiling, stats.accepted, stats.done,
      stats.failed, stats.dropped, stats.refused, brief(stats.wait), brief(stats.service),
      stats.retries, stats.bytes);
}

std::string_view to_string(Tuning tuning) noexcept {
  return tuning == Tuning::classic ? "classic" : "guarded";
}

}  // namespace leat
