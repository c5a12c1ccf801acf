#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace leat::detail {

/// The tightest CPU quota of this process's cgroup and those above it, in cores, rounded up. Empty
/// if there is none, or if it cannot be read. Tests give a `root` to put before every path.
std::optional<std::size_t> cgroup_cpu_quota(const std::string& root = "");

}  // namespace leat::detail
