#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include <leat/runtime/clock.hpp>

namespace leat {

/// How often failed work is tried again, and after what pauses.
struct RetryOptions {
  /// The most times that the work runs, the first included. It must be at least 1.
  std::size_t attempts = 1;
  /// The pause after the first failure, which doubles with each further one. Every pause is made
  /// longer by up to half at random, so that tasks which failed together do not return together.
  Duration backoff = std::chrono::milliseconds(100);
  /// The doubling stops here, or at `backoff` if that is longer.
  Duration max_backoff = std::chrono::minutes(1);
  /// Only for a stage: how long an injected item may go on being refused with `Overloaded`, from
  /// its first refusal, without using an attempt.
  Duration patience = std::chrono::minutes(10);
};

namespace detail {

/// Between `pause` and one and a half times it. Under `simulate`, every run gives the same series.
Duration with_jitter(Duration pause) noexcept;

/// The pause after failure number `failures`, counted from 1, with its jitter. A delay that an
/// `Overloaded` has `asked` for takes the place of the back-off.
Duration retry_pause(const RetryOptions& options, std::size_t failures,
                     std::optional<Duration> asked = std::nullopt) noexcept;

}  // namespace detail
}  // namespace leat
