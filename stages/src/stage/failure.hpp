#pragma once

#include "stage/core.hpp"

namespace leat::detail {

/// Decides what becomes of the inputs whose handler has just failed. They are set aside for another
/// attempt, or the failure goes to their callers and to `on_error`. It runs on the worker's thread,
/// and throws a failure that nobody takes. True if `await_report` has yet to be awaited,
/// which `end_failure` must then follow.
[[nodiscard]] bool resolve_failure(WorkerRecord& record);
Task<> await_report(Worker& worker);
void end_failure(WorkerRecord& record);

}  // namespace leat::detail
