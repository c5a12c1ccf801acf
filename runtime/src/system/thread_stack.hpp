#pragma once

#include <cstdint>

namespace leat::detail {

/// How many bytes of this thread's stack lie below `position`. A cautious guess if that is unknown.
std::uintptr_t stack_left_below(std::uintptr_t position) noexcept;

}  // namespace leat::detail
