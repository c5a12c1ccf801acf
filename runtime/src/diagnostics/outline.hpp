#pragma once

#include <string>
#include <vector>

#include "diagnostics/task_tree.hpp"

namespace leat::detail {

/// Lines, indented by depth, that say where the tasks are and what they wait for. Tasks that are
/// alike and have parents that are alike share a line, and the number of lines is bounded.
std::string describe_tasks(const std::vector<TreeEntry>& tree, const Fiber* running = nullptr);

}  // namespace leat::detail
