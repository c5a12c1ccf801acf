#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "tuning/goodput.hpp"
#include "tuning/limits.hpp"

namespace leat::detail {

/// Keeps a stage just under the number of requests at once at which its backend refuses them.
///
/// A refusal cuts the limit. After a calm it is raised by one worker, and if that is not refused,
/// by twice as much again and again.
class WorkerLimit {
 public:
  WorkerLimit() = default;
  WorkerLimit(double workers, const Calm& calm, TimePoint time) noexcept
      : safe_(workers), calm_(calm), last_cut_(time), last_success_(workers) {}

  void succeed(const Sample& success, const Goodput& goodput) noexcept;
  /// `in_flight` handlers are left. True if it was news: it had not started before the last cut.
  bool refuse(const Sample& failure, double in_flight, const Calm& calm) noexcept;

  /// A stale limit that holds work back is raised by the clock as well, since successes are few.
  [[nodiscard]] TimePoint next_timed_raise(const Goodput& goodput) const noexcept;
  void make_timed_raise(TimePoint time) noexcept;
  /// Skips the successes that a raise waits for.
  void raise_now() noexcept { streak_ = std::max(streak_, calm_.successes); }

  [[nodiscard]] double value() const noexcept { return std::floor(safe_ + raise_); }
  /// The limit at the last cut.
  [[nodiscard]] double safe() const noexcept { return safe_; }
  /// Whether requests that started after a cut have been refused too, with no calm since.
  [[nodiscard]] bool persists() const noexcept { return persists_; }
  /// Whether it has risen so far that the backend seems to have no limit any more.
  [[nodiscard]] bool is_outgrown() const noexcept;

 private:
  double safe_ = unlimited;
  double raise_ = 0;
  Calm calm_;
  /// The successes since the last cut.
  double streak_ = 0;
  TimePoint last_cut_;
  /// Set if it has been raised by the clock since the last cut.
  std::optional<TimePoint> last_timed_raise_;
  bool persists_ = false;
  /// How many were in flight when the last success started.
  double last_success_ = 1;
};

}  // namespace leat::detail
