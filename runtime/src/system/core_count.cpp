#include <algorithm>

#include <leat/runtime/core_count.hpp>

#include "system/affinity.hpp"
#include "system/cgroup.hpp"

namespace leat {

std::size_t core_count() {
  const std::size_t allowed = detail::cores_in_affinity_mask();
  return std::min(allowed, detail::cgroup_cpu_quota().value_or(allowed));
}

}  // namespace leat
