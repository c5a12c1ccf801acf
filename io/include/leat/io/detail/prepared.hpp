#pragma once

#include <leat/runtime/task.hpp>

namespace leat::detail {

/// `scope.spawn(prepared, f(x))` makes the task's frame in the call that spawns it. A lack of
/// memory is then that caller's failure, where it would otherwise end the whole scope.
inline Task<> prepared(Task<> task) noexcept {
  return task;
}

}  // namespace leat::detail
