#include "metrics/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <span>
#include <utility>

#include <leat/runtime/blocking.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/simulate.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::detail {
namespace {

constexpr Duration time_between_frames = std::chrono::milliseconds(200);
constexpr std::size_t bar_width = 20;

std::string clock_time(double seconds) {
  // Beyond this it is a guess that helps nobody.
  constexpr double longest = 100 * 3600 - 1;
  const auto whole = static_cast<int>(std::min(seconds, longest));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::uint64_t finished_in(const StageStats& stage) {
  return stage.done + stage.failed + stage.dropped;
}

// An item is not finished while a later stage has it, or the bar of a job that fits into the queues
// would be full from the start.
std::string bar_line(const Report& report, std::uint64_t total) {
  const std::uint64_t through_first = std::min(finished_in(report.stages.front()), total);
  std::uint64_t finished = through_first;
  double rate = report.stages.front().rate;
  for (const StageReport& later : std::span(report.stages).subspan(1)) {
    const std::uint64_t inside = later.accepted - std::min(later.accepted, finished_in(later));
    // After a generator, it takes several items to stand for one of the first stage's.
    const double spread =
        std::max(static_cast<double>(later.accepted) /
                     static_cast<double>(std::max<std::uint64_t>(through_first, 1)),
                 1.0);
    const double unfinished = std::ceil(static_cast<double>(inside) / spread);
    finished -= std::min(finished, static_cast<std::uint64_t>(unfinished));
    if (through_first == total && inside > 0) rate = later.rate / spread;
  }
  const double part = static_cast<double>(finished) / static_cast<double>(total);
  std::string line = fmt::format("[{:-<{}}] {}%, {} of {}",
                                 std::string(static_cast<std::size_t>(part * bar_width), '#'),
                                 bar_width, static_cast<int>(100 * part), finished, total);
  if (finished == total || rate <= 0) return line;
  return line + ", " + clock_time(static_cast<double>(total - finished) / rate) + " left";
}

/// Draws over the `drawn` lines before. Wrapping is off meanwhile, or their number would be wrong.
std::string frame_of(const std::vector<std::string>& lines, std::size_t drawn) {
  std::string frame = drawn > 0 ? fmt::format("\r\x1b[{}A", drawn) : "";
  frame += "\x1b[?7l";
  for (const std::string& line : lines) frame += line + "\x1b[K\n";
  return frame + "\x1b[?7h";
}

}  // namespace

std::vector<std::string> progress_lines(const Report& report, std::uint64_t total) {
  std::size_t width = 0;
  for (const StageReport& stage : report.stages) {
    width = std::max(width, escape_controls(stage.name).size());
  }
  std::vector<std::string> lines;
  for (const StageReport& stage : report.stages) {
    std::string& line = lines.emplace_back(fmt::format(
        "{:<{}} {:>9} done {:>7.0f}/s {:>5} queued {:>4} busy", escape_controls(stage.name), width,
        stage.done, stage.rate, stage.queued, stage.busy));
    if (stage.retries > 0) line += fmt::format(", {} retries", stage.retries);
    if (stage.failed > 0) line += fmt::format(", {} failed", stage.failed);
  }
  if (total > 0 && !report.stages.empty()) lines.push_back(bar_line(report, total));
  return lines;
}

Task<> show_progress(std::function<Report()> report, std::uint64_t total, Event& ended) {
  if (is_simulated() || isatty(STDERR_FILENO) == 0) co_return;
  std::size_t drawn = 0;
  for (bool is_last = false; !is_last;) {
    is_last = !(co_await timeout(time_between_frames, ended.wait())).timed_out();
    const std::vector<std::string> lines = progress_lines(report(), total);
    const std::string frame = frame_of(lines, std::exchange(drawn, lines.size()));
    // A terminal that has been paused must not stop the loop.
    co_await blocking([&frame] { static_cast<void>(std::fputs(frame.c_str(), stderr)); });
  }
}

}  // namespace leat::detail
