#pragma once

#include <cstddef>
#include <deque>
#include <optional>

#include "tuning/goodput.hpp"

namespace leat::detail {

/// What became of a group of handlers that started one after another.
struct Measurement {
  /// The mean logarithm of how many were in flight as they started.
  double log_in_flight;
  /// By how much that had changed when they ended, on average.
  double later_change;
  /// The logarithm of the time that it took to get a success, and the variance of its error.
  double log_seconds;
  double variance;
  /// The time in the handler, if it was the same for all, as it is when a backend times out.
  Seconds uniform_time{};
  /// Whether none succeeded, and whether most were cancelled or overdue.
  bool fruitless;
  bool slow;
};

/// Sorts handlers into cohorts by when they started, and measures each cohort. Going by the start
/// matters: those that end in some period are mostly the quick ones, and ran under older ceilings.
class Cohorts {
 public:
  explicit Cohorts(const Goodput& goodput) : goodput_(goodput) {}

  void observe(const Sample& sample);
  /// Has the next start begin a new cohort, because the ceiling is about to jump.
  void cut() noexcept;

  /// The next cohort whose handlers have ended or are overdue, if there is one. `pressed` says that
  /// work waits for the ceiling.
  std::optional<Measurement> measure(TimePoint time, bool pressed);
  /// When `measure` will have something, if nothing ends before.
  [[nodiscard]] TimePoint next_due(bool pressed) const noexcept;

  /// When more handlers will seem to hang.
  [[nodiscard]] TimePoint next_hang() const noexcept { return next_hang_; }

  /// How long a cohort takes to start with `workers` busy, and the variance of its measurement.
  [[nodiscard]] Seconds span(double workers) const noexcept;
  [[nodiscard]] double variance(double workers) const noexcept;

  /// The handlers that run, and those among them that seemed to hang at the last `measure`.
  [[nodiscard]] double in_flight() const noexcept { return in_flight_; }
  [[nodiscard]] double hung() const noexcept { return hung_; }

 private:
  struct Cohort {
    void add_time(Seconds time, Seconds typical, double count) noexcept;
    /// The variance of the logarithm of its times.
    [[nodiscard]] double spread() const noexcept;
    [[nodiscard]] Seconds uniform_time() const noexcept;

    TimePoint first_start;
    TimePoint last_start;
    double first_in_flight;
    /// The mean time in the handler when it began.
    Seconds expected{};
    /// Whether it takes no more starts.
    bool complete = false;

    double starts = 0;
    double log_in_flight = 0;
    /// Those that still run: how many, their weight, and the sum of their starts after the first.
    double running = 0;
    double running_weight = 0;
    Seconds running_since{};

    /// The sum, over those that have ended, of how far the logarithm of the load had moved.
    double load_change = 0;
    /// Whether it has been counted in `hang_share_`.
    bool overtaken = false;

    double successes = 0;
    /// Those that used the backend's time and did not succeed, and the slow ones among them.
    double wasted = 0;
    double late = 0;
    /// The times that count: how many, and the sums of their roots and of those squared.
    double timed = 0;
    double roots = 0;
    double squares = 0;
  };

  void start(const Sample& sample);
  void end(const Sample& sample) noexcept;
  void count_hung(TimePoint time) noexcept;
  void note_overtaken(Cohort& cohort) noexcept;
  std::optional<Measurement> summarize(Cohort cohort, TimePoint time) noexcept;

  const Goodput& goodput_;
  /// Oldest first. One stays until it has been measured and its last handler has ended.
  std::deque<Cohort> cohorts_;
  /// How many at the front have been measured.
  std::size_t measured_ = 0;
  double in_flight_ = 0;
  double hung_ = 0;
  /// The part of the handlers that is overtaken by much later ones.
  double hang_share_ = 0;
  TimePoint next_hang_ = TimePoint::max();
  TimePoint latest_successful_start_;
  /// The mean logarithm of the number in flight at the starts of the newest cohort.
  double log_load_ = 0;
  /// The variance of the logarithm of one handler's time, and of how many cohorts that is the mean.
  double spread_ = 0;
  double spread_count_ = 0;
};

}  // namespace leat::detail
