#pragma once

#include <leat/runtime/scope.hpp>

#include "stage/core.hpp"

namespace leat::detail {

/// Adds a worker to `stage`, and starts its task in `scope`.
void start_worker(StageCore& stage, Scope& scope);

}  // namespace leat::detail
