#pragma once

// How items get into a stage. All of these need the lock, and leave `settle` to the caller.

#include "stage/stage_state.hpp"

namespace leat::detail {

/// Accepts the items of waiting injectors, as far as there is room.
void admit_injectors(StageState& stage) noexcept;

/// Accepts the item of one waiting injector, whether or not there is room.
void admit(StageState& stage, StageRequest& request) noexcept;

/// Ends the wait of an injector whose item will not be accepted.
void turn_away(StageState& stage, StageRequest& request, const Error& error) noexcept;

/// Stops counting a request as something that a worker waits for.
void end_dependence(StageRequest& request) noexcept;

}  // namespace leat::detail
