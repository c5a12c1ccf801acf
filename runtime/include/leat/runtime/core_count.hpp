#pragma once

#include <cstddef>

#include <leat/runtime/detail/compiler.hpp>

namespace leat {

/// How many cores the calling thread can keep busy: those in its affinity mask, or the CPU quota of
/// its cgroup, rounded up, if that is less. It is at least 1.
/// Each call reads files in /proc and /sys, so keep the result. Safe from any thread.
std::size_t core_count();

}  // namespace leat
