#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail {

struct TreeEntry {
  Fiber* fiber;
  std::size_t depth;
};

/// `root` and every fiber below it, parents first. They must all be on this loop.
std::vector<TreeEntry> task_tree(Fiber& root);

/// A line for each task, indented by depth, that says where it is and what it waits for.
std::string describe_tasks(const std::vector<TreeEntry>& tree);

}  // namespace leat::detail
