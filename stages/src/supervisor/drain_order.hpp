#pragma once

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

/// The first of `stages` that comes after none of the others. On a cycle, none comes after another.
inline StageCore* first_to_drain(const std::vector<StageCore*>& stages) {
  for (StageCore* stage : stages) {
    std::unordered_set<const AnyStage*> later{&stage->stage()};
    add_downstream(stage->stage(), later);
    std::unordered_set<const AnyStage*> fed_by_the_rest;
    for (const StageCore* other : stages) {
      if (!later.contains(&other->stage())) add_downstream(other->stage(), fed_by_the_rest);
    }
    if (!fed_by_the_rest.contains(&stage->stage())) return stage;
  }
  return nullptr;
}

}  // namespace leat::detail
