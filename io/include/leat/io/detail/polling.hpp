#pragma once

// For what the kernel sends no notice of, and so has to be looked at.

#include <algorithm>
#include <chrono>
#include <utility>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Whether `poll` has something to say now: one of `events`, an error, or a hang-up. False for -1.
bool has_event(int fd, short events = 0) noexcept;

/// The pauses between looks, which double, so that a short wait is prompt and a long one is cheap.
class PollingPauses {
 public:
  explicit PollingPauses(Duration longest = std::chrono::milliseconds(50)) noexcept
      : longest_(longest) {}

  Duration next() noexcept { return std::exchange(pause_, std::min(2 * pause_, longest_)); }
  void restart() noexcept { pause_ = shortest; }

 private:
  static constexpr Duration shortest = std::chrono::milliseconds(1);

  Duration longest_;
  Duration pause_ = shortest;
};

}  // namespace leat::detail
