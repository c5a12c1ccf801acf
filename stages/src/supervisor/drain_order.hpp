#pragma once

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "stage/core.hpp"

namespace leat::detail {

/// Adds the stages that the outputs of `stage` lead to, at one remove or more.
inline void add_downstream(const AnyStage& stage, std::unordered_set<const AnyStage*>& found) {
  std::vector<const AnyStage*> left{&stage};
  while (!left.empty()) {
    const AnyStage* const from = left.back();
    left.pop_back();
    for (const AnyStage* next : from->next_stages()) {
      if (found.insert(next).second) left.push_back(next);
    }
  }
}

inline bool leads_to(const StageCore& from, const StageCore& to) {
  std::unordered_set<const AnyStage*> found;
  add_downstream(from.stage(), found);
  return found.contains(&to.stage());
}

/// The first of `stages` that comes after none of the others. On a cycle, none comes after another.
inline StageCore* first_to_drain(const std::vector<StageCore*>& stages) {
  const auto first = std::ranges::find_if(stages, [&](const StageCore* stage) {
    return std::ranges::none_of(stages, [&](const StageCore* other) {
      return leads_to(*other, *stage) && !leads_to(*stage, *other);
    });
  });
  return first == stages.end() ? nullptr : *first;
}

}  // namespace leat::detail
