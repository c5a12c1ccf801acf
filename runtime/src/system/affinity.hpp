#pragma once

#include <cstddef>

namespace leat::detail {

/// How many cores the calling thread may run on.
std::size_t cores_in_affinity_mask() noexcept;

/// Moves the calling thread to the core that comes `steps` after `core` among those that it may
/// use, and leaves it free to move again. If the kernel refuses, it stays where it is.
void move_to_core_after(int core, std::size_t steps) noexcept;

}  // namespace leat::detail
