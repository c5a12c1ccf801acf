#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// How many workers a stage can get from the process, whatever its backend would take: it holds
/// growth back after a worker could not be started, and before the descriptors run out.
class ResourceLimit {
 public:
  /// A worker could not be started, and `workers` are left.
  void note_failed_start(std::size_t workers, TimePoint time) noexcept;

  /// How many of the `wanted` workers to have now, where there are `workers`, of which `starting`
  /// have no handler yet. If that is fewer, `next_try` says when to ask again.
  std::size_t allow(std::size_t wanted, std::size_t workers, std::size_t starting,
                    TimePoint time) noexcept;
  [[nodiscard]] TimePoint next_try() const noexcept { return next_try_; }

  /// The same for the descriptors that handlers open, where `active` of them are running.
  std::size_t allow_by_descriptors(std::size_t wanted, std::size_t active, TimePoint time) noexcept;

 private:
  /// After a failed start: the count to stay at, and by how much the next try raises it.
  std::size_t cap_ = SIZE_MAX;
  std::size_t step_ = 1;
  /// Whether workers have been started since the last failure.
  bool tried_ = true;
  Duration pause_{};
  TimePoint next_try_{};

  struct Use {
    std::size_t active;
    std::size_t descriptors;
  };
  /// An earlier look, from which to tell how many descriptors a handler takes.
  std::optional<Use> earlier_;
  double per_handler_ = 0;
  std::size_t most_open_ = 0;
  TimePoint most_open_at_;
};

}  // namespace leat::detail
