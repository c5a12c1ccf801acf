#pragma once

// A stage as its workers see it. Each of these takes the lock.

#include "stage/stage_state.hpp"

namespace leat::detail {

enum class Step {
  handle,   ///< Run the handler over the load, and deliver the parcel unless the stage is ordered.
  deliver,  ///< Deliver the claimed parcel.
  wait,     ///< The fiber has been parked or queued. Ask again when it resumes.
  leave,
};

/// Accounts for what the worker has finished, and says what it does next. A worker that
/// `must_yield` gives the loop's other tasks a turn before it takes another load.
Step next_step(Worker& worker, bool must_yield);

/// Accounts for whatever the worker still holds, and takes it off the crew.
void dismiss(Worker& worker) noexcept;

/// Tells the stage how the handler from a `per_worker` factory wants its batches.
void adopt_batching(StageState& stage, BatchOptions options);

/// The worker's handler has had to wait for something.
void note_suspended(Worker& worker) noexcept;

/// One of the worker's injections has begun, or ceased, to wait for room.
void note_blocked(Worker& worker) noexcept;
void note_unblocked(Worker& worker) noexcept;

/// Counts a parcel's inputs as done, or as dropped if outputs are left. Needs the lock.
void account_for(StageState& stage, Parcel& parcel) noexcept;

}  // namespace leat::detail
