#pragma once

#include "stage/demand.hpp"
#include "stage/stage_state.hpp"

namespace leat::detail {

/// Draws the consequences of a change: admits waiting injectors, wakes workers, works out how many
/// pushes and takes are easy now, and tells the supervisor what it wants to know. Needs the lock.
void settle(StageState& stage) noexcept;

/// The same for the supervisor, which has no need to be told.
Demand settle_quietly(StageState& stage) noexcept;

/// Brings `busy_seconds` up to now, for a stage that is watched. Needs the lock.
void track_busy_time(StageState& stage) noexcept;

}  // namespace leat::detail
