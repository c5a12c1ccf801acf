#pragma once

// All that passes between a stage and its supervisor: facts one way, and decisions the other.

#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/runtime/error.hpp>

namespace leat::detail {

/// A set of the facts about a stage that its supervisor can ask to be woken for.
using Facts = std::uint32_t;

namespace fact {

// States, which hold until something changes.

/// More work waits than there are workers free to take it.
inline constexpr Facts backlog = 1U << 0U;
inline constexpr Facts no_backlog = 1U << 1U;
/// Handlers wait for something, and not for the next stage; and there is a backlog as well.
inline constexpr Facts handlers_wait = 1U << 2U;
inline constexpr Facts short_of_workers = 1U << 3U;
/// There is a backlog, and the queue is full.
inline constexpr Facts full = 1U << 4U;
/// Work waits, and there is no worker at all.
inline constexpr Facts unstaffed = 1U << 5U;
inline constexpr Facts has_items = 1U << 6U;
/// It holds no item, other than those that wait for their batch to fill.
inline constexpr Facts idle = 1U << 7U;
/// There are as many samples as were asked for, or one of a failure.
inline constexpr Facts samples_ready = 1U << 8U;
/// Work is ready, and the permits to start it have been used up.
inline constexpr Facts out_of_permits = 1U << 9U;

// Events, which are remembered until the next snapshot.

/// An item arrived and found a backlog.
inline constexpr Facts arrival_in_backlog = 1U << 10U;
inline constexpr Facts batch_begun = 1U << 11U;
inline constexpr Facts worker_not_started = 1U << 12U;
/// A stage's handler has waited for this one for the first time.
inline constexpr Facts new_dependent = 1U << 13U;
/// An injector or a worker changed something: at any time; and left the stage idle; while a worker
/// of some stage waits for this one.
inline constexpr Facts change = 1U << 14U;
inline constexpr Facts change_to_idle = 1U << 15U;
inline constexpr Facts change_while_awaited = 1U << 16U;
/// A retry, or the whole stage, has begun to wait for a time.
inline constexpr Facts pause_begun = 1U << 17U;
/// It has been found waiting in, or for, a cycle that has stages of several supervisors.
inline constexpr Facts on_shared_cycle = 1U << 18U;

inline constexpr Facts events = ~(arrival_in_backlog - 1);

}  // namespace fact

/// A stage at one instant. Work is counted in what one worker takes: items, or else batches.
struct Snapshot {
  [[nodiscard]] bool is(Facts any) const noexcept { return (facts & any) != 0; }
  [[nodiscard]] bool was(Facts any) const noexcept { return ((facts | seen) & any) != 0; }

  Facts facts = 0;
  /// The events since the last snapshot, and the watched states that have held since.
  Facts seen = 0;

  /// The work that more workers could start now, that of waiting injectors included.
  std::size_t waiting = 0;
  /// The most work, active and waiting, that an arrival in a backlog has found.
  std::size_t peak_demand = 0;

  /// All workers; those that are to retire; those that have no handler yet; those that hold work.
  std::size_t workers = 0;
  std::size_t retiring = 0;
  std::size_t starting = 0;
  std::size_t active = 0;
  /// The active ones whose handlers wait, and not for room in a stage.
  std::size_t in_flight = 0;

  /// How many more handlers may start, if that is rationed.
  std::size_t permits = 0;

  /// On threads: the part of their time that handlers compute and do not wait, or 0 if not known.
  double computing = 0;

  std::uint64_t accepted = 0;
  std::uint64_t finished = 0;
  /// Comes with `fact::worker_not_started`.
  Error start_error{};
};

struct Decision {
  /// How many workers stay, and how many of them may hold work at once.
  std::size_t workers = 0;
  std::size_t limit = 0;
  /// If the starts of handlers are rationed, how many more there may be.
  std::optional<std::size_t> more_permits{};
  /// When to wake the supervisor again.
  Facts watch = 0;
  std::size_t samples_wanted = 0;
  /// Whether one thread takes millions of items a second from the queue.
  bool is_flooded = false;
};

}  // namespace leat::detail
