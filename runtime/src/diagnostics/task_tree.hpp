#pragma once

#include <cstddef>
#include <vector>

#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail {

class Loop;

struct TreeEntry {
  Fiber* fiber;
  std::size_t depth;
  /// The other loop that it has left for, if any. Its stack and its wait must then not be read
  /// here.
  const Loop* away_on = nullptr;
  /// No loop has taken it yet, but one may at any time, so it must not be read either.
  bool unclaimed = false;

  [[nodiscard]] bool is_here() const noexcept { return away_on == nullptr && !unclaimed; }
};

/// `root`, which is on this loop, and every fiber below it, parents first.
std::vector<TreeEntry> task_tree(Fiber& root);

/// The trees of this thread's loop: the main task's, and those of tasks that other loops sent.
std::vector<TreeEntry> tasks_of(Loop& loop);

}  // namespace leat::detail
