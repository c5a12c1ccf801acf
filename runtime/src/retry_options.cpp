#include <algorithm>
#include <cstdint>

#include <leat/runtime/retry_options.hpp>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

/// From 0 up to 1. The real clock makes it differ between runs, and the virtual one does not. The
/// loop's count makes it differ between tasks that ask at the same virtual moment.
double random_fraction() noexcept {
  Loop* const loop = Loop::here();
  const std::uint64_t draw = loop != nullptr ? ++loop->random_draws : 0;
  // An odd multiplier and a shift spread each input bit over the whole word.
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  std::uint64_t bits = static_cast<std::uint64_t>(now().time_since_epoch().count()) + draw * odd;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 32)) * odd;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

}  // namespace

Duration with_jitter(Duration pause) noexcept {
  if (pause <= Duration::zero()) return Duration::zero();
  const auto extra = std::chrono::duration_cast<Duration>(pause / 2 * random_fraction());
  return pause + std::min(extra, Duration::max() - pause);
}

Duration retry_pause(const RetryOptions& options, std::size_t failures,
                     std::optional<Duration> asked) noexcept {
  if (asked) return with_jitter(*asked);
  const Duration longest = options.max_backoff;
  Duration pause = options.backoff;
  for (; failures > 1 && pause > Duration::zero() && pause < longest; --failures) {
    pause = pause > longest / 2 ? longest : 2 * pause;
  }
  return with_jitter(pause);
}

}  // namespace leat::detail
