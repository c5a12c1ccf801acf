#include "tuning/prober.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace leat::detail {
namespace {

/// A probe takes two slots, and what it showed is known about two later.
constexpr double shortest_period = 4;
constexpr double longest_period = 1024;

/// Every other step up is this much shorter. A long step shows the slope beyond the knee, and only
/// a short one shows where that begins.
constexpr double short_step = 0.4;

/// Rounding up from this part of a number gives the power of two that is nearest to it.
constexpr double rounding = 0.75;

std::int64_t nearest_power_of_two(double number) noexcept {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(rounding * number)));
}

}  // namespace

bool Prober::update(TimePoint time, const std::optional<Plan>& plan) noexcept {
  if (workers_) {
    if (time < end_) return false;
    workers_.reset();
    if (std::exchange(down_, false) && plan && plan->up) {
      workers_ = std::max(plan->center * std::exp(part_ * *plan->up), std::round(plan->center) + 1);
    }
    end_ = time + slot_;
    return true;
  }
  if (!plan) return false;
  // Down comes just before the period ends and up just after, so that stages whose slots differ
  // still agree on which is which.
  slot_ =
      Duration(nearest_power_of_two(std::chrono::duration<double, std::nano>(plan->span).count()));
  const Duration period =
      slot_ * nearest_power_of_two(std::clamp(plan->period, shortest_period, longest_period));
  const Duration left = period - time.time_since_epoch() % period;
  if (left > slot_ || left < slot_ / 2) return false;
  workers_ = std::clamp(plan->center * std::exp(-plan->down), 1.0,
                        std::max(std::round(plan->center) - 1, 1.0));
  part_ = (time.time_since_epoch() / period) % 2 == 0 ? 1 : short_step;
  down_ = true;
  end_ = time + left;
  return true;
}

}  // namespace leat::detail
