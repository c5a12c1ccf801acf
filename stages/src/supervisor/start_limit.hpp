#pragma once

#include <cstddef>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Holds a stage's growth back after a worker could not be started.
class StartLimit {
 public:
  /// A worker could not be started, and `workers` are left.
  void note_failed_start(std::size_t workers, TimePoint time) noexcept;

  /// How many of the `wanted` workers to have now, where there are `workers`, of which `starting`
  /// have no handler yet. If that is fewer, `next_try` says when to ask again.
  std::size_t allow(std::size_t wanted, std::size_t workers, std::size_t starting,
                    TimePoint time) noexcept;
  [[nodiscard]] TimePoint next_try() const noexcept { return next_try_; }

 private:
  /// After a failed start: the count to stay at, and by how much the next try raises it.
  std::size_t cap_ = SIZE_MAX;
  std::size_t step_ = 1;
  /// Whether workers have been started since the last failure.
  bool tried_ = true;
  Duration pause_{};
  TimePoint next_try_{};
};

}  // namespace leat::detail
