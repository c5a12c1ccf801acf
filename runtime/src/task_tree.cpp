#include "task_tree.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {
namespace {

constexpr std::size_t most_lines = 200;
constexpr std::size_t deepest_indent = 20;

bool is_in_leat(const std::source_location& place) {
  const std::string_view file = place.file_name();
  return file.find("include/leat/") != std::string_view::npos;
}

/// The innermost place in the user's code. Empty for a fiber that has none.
std::string place_of(const Fiber& fiber) {
  for (const StackEntry* entry = fiber.top(); entry != nullptr; entry = entry->caller) {
    const std::source_location& place = entry->frame.promise().suspended_at;
    if (place.line() == 0 || is_in_leat(place)) continue;
    return fmt::format(" at {}:{} in {}", place.file_name(), place.line(), place.function_name());
  }
  return {};
}

}  // namespace

std::vector<TreeEntry> task_tree(Fiber& root) {
  std::vector<TreeEntry> tree;
  std::vector<TreeEntry> to_visit{{&root, 0}};
  while (!to_visit.empty()) {
    const TreeEntry entry = tree.emplace_back(to_visit.back());
    to_visit.pop_back();
    Wait* wait = entry.fiber->wait();
    Group* group = wait != nullptr ? wait->as_group() : nullptr;
    if (group == nullptr) continue;
    const auto first_child = static_cast<std::ptrdiff_t>(to_visit.size());
    for (Fiber& member : group->members()) to_visit.push_back({&member, entry.depth + 1});
    std::reverse(to_visit.begin() + first_child, to_visit.end());
  }
  return tree;
}

std::string describe_tasks(const std::vector<TreeEntry>& tree) {
  std::string text;
  for (std::size_t index = 0; index < std::min(tree.size(), most_lines); ++index) {
    const auto& [fiber, depth] = tree[index];
    const Wait* wait = fiber->wait();
    text += fmt::format("{:{}}- a task waits for {}{}\n", "", 2 * std::min(depth, deepest_indent),
                        wait != nullptr ? wait->describe() : "its turn", place_of(*fiber));
  }
  if (tree.size() > most_lines) text += fmt::format("and {} more\n", tree.size() - most_lines);
  return text;
}

}  // namespace leat::detail
