#include "supervisor/start_limit.hpp"

#include <algorithm>
#include <utility>

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

/// The pause after a failed start doubles from the first of these to the second. That is often
/// enough to be back at full strength soon, and seldom enough not to pester a database.
constexpr Duration shortest_pause = 100ms;
constexpr Duration longest_pause = 5s;

}  // namespace

void StartLimit::note_failed_start(std::size_t workers, TimePoint time) noexcept {
  // Workers that were started together fail together, and count once.
  if (std::exchange(tried_, false)) pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  cap_ = workers;
  step_ = 1;
  next_try_ = time + pause_;
}

std::size_t StartLimit::allow(std::size_t wanted, std::size_t workers, std::size_t starting,
                              TimePoint time) noexcept {
  if (wanted > cap_ && time >= next_try_) {
    // Tries do not overlap, or a stage whose workers all fail slowly would never be without one.
    if (starting == 0) {
      // The last try has not failed.
      if (std::exchange(tried_, true)) pause_ = {};
      cap_ = std::max(cap_, workers) + std::exchange(step_, std::min(2 * step_, wanted));
    }
    next_try_ = time + shortest_pause;
  }
  return std::min(wanted, cap_);
}

}  // namespace leat::detail
