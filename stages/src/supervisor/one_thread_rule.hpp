#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Decides when a stage on threads should use only one of them. In a flood of very quick items,
/// threads spend their time contending for the queue, and one alone gets more done.
///
/// It tries one thread whenever items go that fast, and keeps to it while they go no slower. So an
/// item that blocks holds the others up for two periods at most, and ever more rarely.
class OneThreadRule {
 public:
  [[nodiscard]] bool applies() const noexcept { return rate_to_beat_ > 0; }
  /// While it applies, `update` must be called again by this time.
  [[nodiscard]] TimePoint next_update() const noexcept { return period_began_ + period; }

  /// `finished` counts the items that the stage is done with.
  void update(TimePoint time, std::uint64_t finished) noexcept {
    if (time < next_update()) return;
    const std::chrono::duration<double> took = time - std::exchange(period_began_, time);
    const double rate =
        static_cast<double>(finished - std::exchange(finished_, finished)) / took.count();
    if (!applies()) {
      if (rate >= flood && time >= next_trial_) rate_to_beat_ = rate;
    } else if (rate >= rate_to_beat_) {
      pause_ = std::max(pause_ - period, period);
    } else {
      rate_to_beat_ = 0;
      next_trial_ = time + pause_;
      pause_ = std::min(2 * pause_, longest_pause);
    }
  }

 private:
  /// Items a second. Below this, the queue's lock is free nearly all of the time.
  static constexpr double flood = 1e6;
  static constexpr Duration period = std::chrono::milliseconds(1);
  /// Trials that fail then take a negligible part of the time.
  static constexpr Duration longest_pause = std::chrono::seconds(1);

  TimePoint period_began_;
  std::uint64_t finished_ = 0;
  /// What several threads achieved, or zero while they are in use.
  double rate_to_beat_ = 0;
  TimePoint next_trial_;
  Duration pause_ = period;
};

}  // namespace leat::detail
