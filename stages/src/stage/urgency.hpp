#pragma once

#include <leat/runtime/detail/driver.hpp>
#include <leat/runtime/detail/lock.hpp>

namespace leat::detail {

/// How soon a task that a stage wakes should run.
///
/// A handler that suspends takes and gives one item in a turn. An injector or a worker that it woke
/// at once would find room for one item, or one to handle, and be woken again for the next.
enum class Urgency : bool { at_once, after_slice };

/// `lock` must be held, and `fiber` must have left its wait list.
inline void wake(Lock& lock, Fiber& fiber, Urgency urgency) noexcept {
  if (urgency == Urgency::after_slice && fiber.is_parked_here()) return schedule_after_slice(fiber);
  lock.wake(fiber);
}

}  // namespace leat::detail
