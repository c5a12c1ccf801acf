#pragma once

// A memory barrier that one thread pays for on behalf of all, so that the others need none.

namespace leat::detail {

/// Asks the kernel for such barriers. False if it refuses.
bool register_for_barriers() noexcept;

/// False if `barrier_on_every_thread` would be slow, and so nothing new should rely on it.
bool has_quick_barrier() noexcept;

/// Every thread of the process passes a full barrier before this returns.
void barrier_on_every_thread() noexcept;

}  // namespace leat::detail
