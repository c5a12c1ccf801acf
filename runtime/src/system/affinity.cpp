#include "system/affinity.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <thread>

namespace leat::detail {
namespace {

/// The kernel refuses a mask that is smaller than its own, which has up to 8,192 bits.
using CoreMask = std::array<cpu_set_t, 8>;

}  // namespace

std::size_t cores_in_affinity_mask() noexcept {
  CoreMask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return std::max(std::thread::hardware_concurrency(), 1U);
  }
  return static_cast<std::size_t>(CPU_COUNT_S(sizeof(mask), mask.data()));
}

void move_to_core_after(int core, std::size_t steps) noexcept {
  CoreMask allowed{};
  if (core < 0 || sched_getaffinity(0, sizeof(allowed), allowed.data()) != 0) return;
  steps %= static_cast<std::size_t>(CPU_COUNT_S(sizeof(allowed), allowed.data()));
  auto target = static_cast<std::size_t>(core);
  while (steps > 0) {
    target = (target + 1) % (allowed.size() * CPU_SETSIZE);
    if (CPU_ISSET_S(target, sizeof(allowed), allowed.data())) --steps;
  }
  CoreMask only{};
  CPU_SET_S(target, sizeof(only), only.data());
  if (sched_setaffinity(0, sizeof(only), only.data()) != 0) return;
  sched_setaffinity(0, sizeof(allowed), allowed.data());
}

}  // namespace leat::detail
