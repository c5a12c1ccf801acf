#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tuning/sample.hpp"

namespace leat::detail {

/// Raises the ceiling while work waits and nothing ends, since the handlers may be waiting for
/// later items. They may as well be waiting for a backend that is down, and would flood that when
/// it comes back. So the ceiling only creeps, unless it is likely that they wait for one another.
class StallRule {
 public:
  struct Scan {
    TimePoint time;
    std::size_t ceiling;
    /// The mean time in the handler, or zero if nothing has ever succeeded.
    Seconds usual;
    /// Whether no handler waits for time or for I/O, and whether any has called its own stage.
    bool waits_only_for_tasks;
    bool on_cycle;
  };

  /// The least that the ceiling may be. It is 0 unless the stage is stalled.
  [[nodiscard]] std::size_t least() const noexcept { return least_; }

  void note_end(TimePoint time) noexcept {
    last_end_ = time;
    least_ = scans_ = 0;
    ended_since_scan_ = true;
  }

  /// For a scan that finds work waiting for the ceiling.
  void scan(const Scan& scan) noexcept {
    if (std::exchange(ended_since_scan_, false)) return;
    if (scan.time - last_end_ < overdue_times * scan.usual) return;
    ++scans_;
    const bool suspected = scan.on_cycle || scan.usual == Seconds::zero() || has_leapt_;
    if (scans_ > 1 && suspected && scan.waits_only_for_tasks) {
      has_leapt_ = true;
      least_ = leap * scan.ceiling;
    } else if (scans_ <= scans_of_steady_creep || scans_ % scans_between_later_steps == 0) {
      least_ = scan.ceiling + 1;
    }
  }

 private:
  /// Slow items are no stall: all of a few workers may well be this far over the mean at once.
  static constexpr double overdue_times = 8;
  /// From 4 to 512 in four scans.
  static constexpr std::size_t leap = 4;
  /// With scans 5 s apart: a new try every 5 s for over a minute, and then one a minute.
  static constexpr std::size_t scans_of_steady_creep = 16;
  static constexpr std::size_t scans_between_later_steps = 12;

  std::size_t least_ = 0;
  std::size_t scans_ = 0;
  TimePoint last_end_;
  bool ended_since_scan_ = false;
  bool has_leapt_ = false;
};

}  // namespace leat::detail
