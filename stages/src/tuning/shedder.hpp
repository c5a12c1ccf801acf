#pragma once

#include <algorithm>
#include <optional>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Tells a standing queue from a burst, as CoDel does: a burst drains by itself, while in a
/// standing queue even the shortest wait stays over the target for a whole window.
class Shedder {
 public:
  static constexpr std::chrono::milliseconds window{100};

  explicit Shedder(Duration target) noexcept : target_(target) {}

  /// Whether to drop, now, the items that have waited longer than the target.
  bool should_shed(TimePoint time, std::optional<TimePoint> oldest) noexcept {
    if (!oldest || time - *oldest <= target_) {
      late_since_.reset();
      return false;
    }
    if (!late_since_) late_since_ = time;
    // Shedding itself shortens the waits, so only a window without it shows that the load is gone.
    const bool still_overloaded = last_shed_ && time - *last_shed_ <= window;
    if (!still_overloaded && time - *late_since_ < window) return false;
    last_shed_ = time;
    return true;
  }

  /// When to ask again, given the oldest item that is left.
  [[nodiscard]] TimePoint next_look(TimePoint time, TimePoint oldest) const noexcept {
    const Duration pause = std::clamp<Duration>(target_ / 8, std::chrono::microseconds(200),
                                                std::chrono::milliseconds(5));
    return std::max(Delay(target_ + Duration(1)).after(oldest), time + pause);
  }

 private:
  Duration target_;
  std::optional<TimePoint> late_since_;
  std::optional<TimePoint> last_shed_;
};

}  // namespace leat::detail
