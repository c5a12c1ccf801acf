#include <sched.h>

#include <algorithm>
#include <array>
#include <thread>

#include <leat/runtime/core_count.hpp>

#include "system/cgroup.hpp"

namespace leat {
namespace {

std::size_t cores_in_affinity_mask() noexcept {
  // The kernel refuses a mask that is smaller than its own, which has up to 8,192 bits.
  std::array<cpu_set_t, 8> mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return std::max(std::thread::hardware_concurrency(), 1U);
  }
  return static_cast<std::size_t>(CPU_COUNT_S(sizeof(mask), mask.data()));
}

}  // namespace

std::size_t core_count() {
  const std::size_t allowed = cores_in_affinity_mask();
  return std::min(allowed, detail::cgroup_cpu_quota().value_or(allowed));
}

}  // namespace leat
