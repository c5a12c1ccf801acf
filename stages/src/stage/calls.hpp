#pragma once

// The life of a call once it has been accepted. All of these need the lock, and leave `settle` to
// the caller.

#include "stage/stage_state.hpp"

namespace leat::detail {

void queue_call(StageState& stage, CallRequest& call);

/// For a call that `worker` has just taken from the backlog.
void start_call(CallRequest& call, Worker& worker) noexcept;

/// Takes a queued call out, counts it as dropped, and fails it.
void drop_call(StageState& stage, CallRequest& call, const Error& error) noexcept;

/// Resumes the caller with what the call holds. If that is nothing, its handler was stopped.
void answer(StageState& stage, CallRequest& call) noexcept;

}  // namespace leat::detail
