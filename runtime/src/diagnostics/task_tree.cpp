#include "diagnostics/task_tree.hpp"

#include <algorithm>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/main_task.hpp>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

TreeEntry locate(Fiber& member, std::size_t depth) {
  const Home* const home =
      member.may_be_remote() ? static_cast<RemoteChild&>(member).destination() : this_thread.home;
  if (home == this_thread.home) return {&member, depth};
  return {&member, depth, static_cast<const Loop*>(home), home == nullptr};
}

void append_tree(Fiber& root, std::vector<TreeEntry>& tree) {
  std::vector<TreeEntry> to_visit{{&root, 0}};
  while (!to_visit.empty()) {
    const TreeEntry entry = tree.emplace_back(to_visit.back());
    to_visit.pop_back();
    Wait* wait = entry.is_here() ? entry.fiber->wait() : nullptr;
    Group* group = wait != nullptr ? wait->as_group() : nullptr;
    if (group == nullptr) continue;
    const auto first_child = static_cast<std::ptrdiff_t>(to_visit.size());
    for (Fiber& member : group->members()) to_visit.push_back(locate(member, entry.depth + 1));
    std::reverse(to_visit.begin() + first_child, to_visit.end());
  }
}

}  // namespace

std::vector<TreeEntry> task_tree(Fiber& root) {
  std::vector<TreeEntry> tree;
  append_tree(root, tree);
  return tree;
}

std::vector<TreeEntry> tasks_of(Loop& loop) {
  std::vector<TreeEntry> tree;
  if (loop.main != nullptr && !loop.main->ended()) append_tree(*loop.main, tree);
  for (const RemoteChildLink& child : loop.remote_children) append_tree(child.fiber, tree);
  return tree;
}

}  // namespace leat::detail
