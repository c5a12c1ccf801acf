#include "diagnostics/task_tree.hpp"

#include <algorithm>
#include <unordered_map>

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

/// The tasks that only the run queue knows of, by their groups.
using Unlisted = std::unordered_map<const Group*, std::vector<Fiber*>>;

Unlisted find_unlisted(const Loop& loop) {
  Unlisted unlisted;
  const auto look_at = [&](Job& job) {
    if (job.step != Job::Step::start) return;
    auto& fiber = static_cast<Fiber&>(job);
    unlisted[fiber.group()].push_back(&fiber);
  };
  for (Job* job : loop.shuffled) look_at(*job);
  for (Job* job = this_thread.ready.front(); job != nullptr; job = job->next) look_at(*job);
  return unlisted;
}

void append_tree(Fiber& root, const Unlisted& unlisted, std::vector<TreeEntry>& tree) {
  std::vector<TreeEntry> to_visit{{&root, 0}};
  while (!to_visit.empty()) {
    const TreeEntry entry = tree.emplace_back(to_visit.back());
    to_visit.pop_back();
    Wait* wait = entry.is_here() ? entry.fiber->wait() : nullptr;
    Group* group = wait != nullptr ? wait->as_group() : nullptr;
    if (group == nullptr) continue;
    const auto first_child = static_cast<std::ptrdiff_t>(to_visit.size());
    for (Fiber& member : group->members()) to_visit.push_back(locate(member, entry.depth + 1));
    if (const auto found = unlisted.find(group); found != unlisted.end()) {
      for (Fiber* member : found->second) to_visit.push_back({member, entry.depth + 1});
    }
    std::reverse(to_visit.begin() + first_child, to_visit.end());
  }
}

}  // namespace

std::vector<TreeEntry> task_tree(Fiber& root) {
  std::vector<TreeEntry> tree;
  append_tree(root, find_unlisted(*Loop::here()), tree);
  return tree;
}

std::vector<TreeEntry> tasks_of(Loop& loop) {
  std::vector<TreeEntry> tree;
  const Unlisted unlisted = find_unlisted(loop);
  if (loop.main != nullptr && !loop.main->ended()) append_tree(*loop.main, unlisted, tree);
  for (const RemoteChildLink& child : loop.remote_children)
    append_tree(child.fiber, unlisted, tree);
  return tree;
}

}  // namespace leat::detail
