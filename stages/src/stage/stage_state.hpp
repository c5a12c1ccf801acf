#pragma once

// All that a stage knows, behind the one lock of its port. Three parties change it: injectors
// (intake.cpp and calls.cpp), workers (dispatch.cpp) and the supervisor (../supervisor). Each ends
// its change with `settle`, which draws every consequence, so none of them has to foresee any.
//
// Invariants:
// - Every accepted item is queued, or in a load or parcel, or counted as done, failed or dropped.
// - Injectors wait only while the queue is full.
// - No worker is idle while there is a load that it may take and that no other is coming for.
// - Only the supervisor holds the locks of two stages at once.
// - No user code runs under the lock, but for `key_by` and the moves of items.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <leat/runtime/event.hpp>
#include <leat/stages/detail/recipe.hpp>

#include "metrics/meter.hpp"
#include "stage/crew.hpp"
#include "stage/sequencer.hpp"

namespace leat::detail {

class Supervision;

struct Totals {
  std::uint64_t calls_accepted = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t dropped = 0;
  std::uint64_t refused = 0;
  /// For the ceiling. A batch counts once, and a success need not wait for its output to leave.
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
};

struct Batching {
  BatchOptions options;
  /// How many full batches are ready, and since when the one behind them has been filling.
  std::size_t full = 0;
  std::optional<TimePoint> since;
  /// Whether it may go out without being full.
  bool flush = false;
};

/// The supervisor's close look at a stage that is pressed against its ceiling.
struct Watch {
  /// The supervisor is told once there are this many successes and failures.
  std::uint64_t completions_due = 0;
  /// How many workers have been busy since `last_change`.
  std::size_t busy = 0;
  TimePoint last_change;
};

/// What the supervisor wants to hear of, and what it has yet to read.
struct Notices {
  /// Wakes the supervisor. It is rung at most once between two rounds.
  Event* bell = nullptr;
  bool rung = false;

  // Set by the supervisor.
  /// It has set no timer, because nothing had happened for a long time.
  bool dormant = false;
  bool draining = false;
  bool has_ceiling = false;
  bool shares_ceiling = false;
  /// It has a timer for shedding.
  bool watches_waits = false;
  bool on_cycle = false;
  /// `on_clogged` knows of the present clog.
  bool clog_reported = false;

  // Set by the stage.
  bool was_at_ceiling = false;
  /// A stage has joined `sources`.
  bool new_source = false;
  /// A batch has begun to fill.
  bool new_batch = false;
  bool clog_since_scan = false;
  /// How many workers the clogs since the last round call for in all, by the classic rule. It is 0
  /// if there were none.
  std::size_t workers_for_clog = 0;
};

struct StageState {
  StageState(Port& owner, StageOptions given, std::unique_ptr<Recipe> maker);

  [[nodiscard]] bool sheds() const noexcept { return options.shed_after != Duration::max(); }
  [[nodiscard]] bool on_threads() const noexcept { return options.runs_on == RunsOn::threads; }
  /// Only a handler that cannot wait gets several items at once, since one that did would hold
  /// the others up.
  [[nodiscard]] bool takes_bursts() const noexcept {
    return !recipe->waits && !recipe->batched && !on_threads();
  }
  [[nodiscard]] std::size_t room(const Backlog::Counts& counts) const noexcept {
    // A cycle can put the queue over its capacity.
    return capacity - std::min(capacity, counts.size);
  }
  [[nodiscard]] std::uint64_t accepted(const Backlog::Counts& counts) const noexcept {
    return counts.pushed + totals.calls_accepted;
  }
  [[nodiscard]] std::uint64_t done() const noexcept { return totals.done + port.easy_done; }
  [[nodiscard]] std::uint64_t successes() const noexcept {
    return totals.successes + port.easy_done;
  }
  [[nodiscard]] std::uint64_t completions() const noexcept { return successes() + totals.failures; }
  /// Whether the supervisor has to look for a cycle of waits through this stage.
  [[nodiscard]] bool may_wait_in_cycle() const noexcept {
    return notices.new_source || (notices.on_cycle && !dependents.empty());
  }

  /// "stage 'name': problem"
  [[nodiscard]] Error error(std::error_code code, std::string_view problem) const;

  /// Fails if the options do not make sense for this stage.
  void use_batching(BatchOptions batch);

  Port& port;
  const StageOptions options;
  const std::unique_ptr<Recipe> recipe;
  Backlog* backlog = &port.fifo;
  std::unique_ptr<Backlog> keyed;
  Port* next = nullptr;
  std::function<void()> on_clogged;

  Supervision* supervision = nullptr;
  bool running = false;
  bool closed = false;
  /// A worker has died, and the supervisor will stop when it hears of that. Until then nothing is
  /// taken or passed on, which would leave a gap in the order of a key or of the outputs.
  bool halted = false;
  /// Set on all of a supervisor's stages before any is closed by an error or a cancellation.
  std::atomic<bool> stopping{false};

  std::size_t capacity = options.capacity;
  /// How many workers there are at least, and how many may be active at once.
  std::size_t fewest_workers = options.min_workers;
  std::size_t limit = options.max_workers;

  // Made ahead of time, so that waiting, refusing and shedding allocate nothing.
  /// "stage 'name'"
  const std::string title;
  const std::string waits_for_room;
  const std::string waits_for_answer;
  const std::string waits_for_item;
  const Error closed_error;
  const Error overloaded_error;

  WaitList<StageRequest> injectors{port.lock, waits_for_room};
  /// The calls in the backlog, oldest first.
  List<Waiter> queued_calls;
  /// The unfinished requests of workers, and every stage that has ever made one.
  List<Dependence> dependents;
  std::vector<StageState*> sources;

  Crew crew;
  Totals totals;
  Notices notices;
  /// The count of accepted items at which the next one is stamped.
  std::uint64_t next_sample = 0;
  std::optional<Batching> batching;
  std::optional<Sequencer> sequencer;
  std::optional<Watch> watch;
  /// The integral of the busy count over the time that the stage has been watched.
  double busy_seconds = 0;
  /// The loads of workers that were stopped before they had handled every item.
  std::vector<std::unique_ptr<Load>> leftovers;
  Meter meter;
};

}  // namespace leat::detail
