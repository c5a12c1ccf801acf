#include "supervisor/cycles.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "stage/calls.hpp"
#include "stage/intake.hpp"
#include "stage/settle.hpp"

namespace leat::detail {
namespace {

using Stages = std::vector<StageState*>;

bool contains(const Stages& stages, const StageState* stage) {
  return std::find(stages.begin(), stages.end(), stage) != stages.end();
}

StageRequest& request_of(Dependence& dependence) {
  return static_cast<StageRequest&>(dependence);
}

bool has_state(const StageRequest& request, CallRequest::State state) {
  return static_cast<const CallRequest&>(request).state.load(std::memory_order_relaxed) == state;
}

bool waits_for_room(const StageRequest& request) {
  return !request.is_call || has_state(request, CallRequest::State::waiting_for_room);
}

Stages known_sources(StageState& stage) {
  return stage.sources;
}

Stages waiting_sources(StageState& stage) {
  Stages sources;
  for (Dependence& dependence : stage.dependents) {
    StageState* const source = &request_of(dependence).from->stage;
    if (!contains(sources, source)) sources.push_back(source);
  }
  return sources;
}

/// The stages that wait for `target`, at one remove or more.
Stages upstream_of(StageState& target, Stages (*sources_of)(StageState&)) {
  Stages found = sources_of(target);
  for (std::size_t index = 0; index < found.size(); ++index) {
    for (StageState* source : sources_of(*found[index])) {
      if (!contains(found, source)) found.push_back(source);
    }
  }
  return found;
}

/// The requests that wait for room in `stage`, from workers that `stage` is itself waiting for.
std::vector<StageRequest*> circular_injections(StageState& stage) {
  std::vector<StageRequest*> requests;
  for (StageState* source : waiting_sources(stage)) {
    if (!contains(upstream_of(*source, waiting_sources), &stage)) continue;
    for (Dependence& dependence : stage.dependents) {
      StageRequest& request = request_of(dependence);
      if (&request.from->stage == source && waits_for_room(request)) requests.push_back(&request);
    }
  }
  return requests;
}

/// Opens one cycle, and returns whether there was one.
///
/// It picks the stage that is least over its capacity. The excess then spreads over the whole
/// cycle, which keeps new items out of all of it. Always the same stage would grow without bound.
bool admit_over_capacity(const Stages& stages) {
  const auto excess = [](const StageState* stage) {
    return stage->backlog->counts().size - stage->capacity;
  };
  StageState* chosen = nullptr;
  std::vector<StageRequest*> requests;
  for (StageState* stage : stages) {
    if (stage->injectors.empty() || (chosen != nullptr && excess(stage) >= excess(chosen)))
      continue;
    std::vector<StageRequest*> circular = circular_injections(*stage);
    if (circular.empty()) continue;
    chosen = stage;
    requests = std::move(circular);
  }
  if (chosen == nullptr) return false;
  for (StageRequest* request : requests) {
    // A cycle's queues stay full however it is staffed, so this wait is no reason not to grow.
    request->from->was_blocked = request->from->stage.crew.recently_blocked = false;
    admit(*chosen, *request);
  }
  settle_quietly(*chosen);
  return true;
}

/// Whether the stage will get on, even if none of `stuck` does.
bool can_progress(StageState& stage, const Stages& stuck) {
  const bool has_work =
      stage.backlog->counts().ready > 0 && (!stage.sequencer || stage.sequencer->room() > 0);
  if (has_work && stage.crew.active() < stage.options.max_workers) return true;

  std::set<const Worker*> waiting;
  for (StageState* target : stuck) {
    for (Dependence& dependence : target->dependents) {
      const Worker* worker = request_of(dependence).from;
      if (&worker->stage == &stage) waiting.insert(worker);
    }
  }
  return waiting.size() < stage.crew.active() || stage.crew.active() == 0;
}

/// The call to fail, among stages that only wait for one another, or null.
CallRequest* hopeless_call(const Stages& stuck) {
  for (StageState* stage : stuck) {
    CallRequest* newest = nullptr;
    for (Dependence& dependence : stage->dependents) {
      StageRequest& request = request_of(dependence);
      if (request.is_call && has_state(request, CallRequest::State::queued) &&
          contains(upstream_of(request.from->stage, waiting_sources), stage)) {
        newest = &static_cast<CallRequest&>(request);
      }
    }
    if (newest != nullptr) return newest;
  }
  return nullptr;
}

/// Returns whether there was one.
bool fail_a_stuck_call(Stages stuck) {
  for (auto stage = stuck.begin(); stage != stuck.end();) {
    if (can_progress(**stage, stuck)) {
      stuck.erase(stage);
      stage = stuck.begin();
    } else {
      ++stage;
    }
  }
  CallRequest* const call = hopeless_call(stuck);
  if (call == nullptr) return false;

  std::string names;
  for (const StageState* stage : stuck) {
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", stage->options.name);
  }
  StageState& stage = *call->stage;
  drop_call(stage, *call,
            stage.error(Errc::deadlock,
                        fmt::format("a cycle of calls cannot progress: every worker of {} waits "
                                    "for a call that none of them is free to take",
                                    names)));
  settle_quietly(stage);
  return true;
}

}  // namespace

void mark_cycles(std::span<StageState* const> stages) {
  for (StageState* stage : stages) {
    stage->notices.new_source = false;
    if (stage->notices.on_cycle) continue;
    stage->notices.on_cycle = contains(upstream_of(*stage, known_sources), stage);
  }
}

void break_cycles(std::span<StageState* const> stages) {
  Stages on_cycle;
  std::copy_if(stages.begin(), stages.end(), std::back_inserter(on_cycle),
               [](const StageState* stage) { return stage->notices.on_cycle; });
  while (admit_over_capacity(on_cycle)) {
  }
  while (fail_a_stuck_call(on_cycle)) {
  }
}

}  // namespace leat::detail
