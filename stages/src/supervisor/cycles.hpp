#pragma once

// Handlers that put items into their own or an earlier stage can come to wait for one another.
// Both functions need the locks of all of `stages`.

#include <span>

#include "stage/stage_state.hpp"

namespace leat::detail {

/// Finds the stages that lie on a cycle of the waits seen so far. Only those need watching.
void mark_cycles(std::span<StageState* const> stages);

/// Admits items over capacity until no cycle of waits for room is left, and then fails a call in
/// any cycle of calls that cannot progress.
void break_cycles(std::span<StageState* const> stages);

}  // namespace leat::detail
