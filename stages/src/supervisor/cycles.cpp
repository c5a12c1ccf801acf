#include "supervisor/cycles.hpp"

#include <cstddef>
#include <set>
#include <string>

#include <fmt/format.h>

#include "supervisor/locked_set.hpp"

namespace leat::detail {
namespace {

using Locked = StageCore::Locked;
using Stages = std::vector<StageCore*>;
using LockedStages = std::vector<Locked*>;

bool contains(const Stages& stages, const StageCore* stage) {
  return std::ranges::find(stages, stage) != stages.end();
}

const Locked* find_locked(const LockedStages& all, const StageCore& stage) {
  const auto found = std::ranges::find(all, &stage, [](Locked* each) { return &each->core(); });
  return found == all.end() ? nullptr : *found;
}

/// The stages that wait for `target`, at one remove or more.
template <class DependentsOf>
Stages upstream_of(StageCore& target, DependentsOf dependents_of) {
  Stages found;
  for (std::size_t next = 0; next <= found.size(); ++next) {
    for (StageCore* stage : dependents_of(next == 0 ? target : *found[next - 1])) {
      if (!contains(found, stage)) found.push_back(stage);
    }
  }
  return found;
}

Stages past_dependents(StageCore& stage) {
  return Locked(stage, Locked::By::supervisor).dependent_stages();
}

StageRequest& request_of(Dependence& dependence) {
  return static_cast<StageRequest&>(dependence);
}

bool has_state(const StageRequest& request, CallRequest::State state) {
  return request.is_call && static_cast<const CallRequest&>(request).state() == state;
}

/// The requests that wait in `stage`, from workers that `stage` is itself waiting for now.
std::vector<StageRequest*> circular_requests(Locked& stage, const LockedStages& all) {
  const auto present_dependents = [&all](StageCore& target) {
    Stages dependents;
    const Locked* const locked = find_locked(all, target);
    if (locked == nullptr) return dependents;
    for (Dependence& dependence : locked->dependents()) {
      StageCore* const from = &request_of(dependence).from->stage();
      if (!contains(dependents, from)) dependents.push_back(from);
    }
    return dependents;
  };
  std::vector<StageRequest*> requests;
  for (StageCore* from : present_dependents(stage.core())) {
    if (!contains(upstream_of(*from, present_dependents), &stage.core())) continue;
    for (Dependence& dependence : stage.dependents()) {
      if (&request_of(dependence).from->stage() == from)
        requests.push_back(&request_of(dependence));
    }
  }
  return requests;
}

/// Opens one cycle, and returns whether there was one.
///
/// It picks the stage that is least over its capacity. The excess then spreads over the whole
/// cycle, which keeps new items out of all of it. Always the same stage would grow without bound.
bool admit_over_capacity(const LockedStages& stages) {
  Locked* chosen = nullptr;
  std::vector<StageRequest*> requests;
  for (Locked* stage : stages) {
    if (!stage->excess() || (chosen != nullptr && stage->excess() >= chosen->excess())) continue;
    std::vector<StageRequest*> circular = circular_requests(*stage, stages);
    std::erase_if(circular, [](const StageRequest* request) {
      return request->is_call && !has_state(*request, CallRequest::State::waiting_for_room);
    });
    if (circular.empty()) continue;
    chosen = stage;
    requests = std::move(circular);
  }
  for (StageRequest* request : requests) chosen->admit_over_capacity(*request);
  return chosen != nullptr;
}

/// Whether the stage will get on, even if none of `stuck` does.
bool can_progress(const Locked& stage, const LockedStages& stuck) {
  if (stage.could_start_more() || stage.active() == 0) return true;
  std::set<const WorkerRecord*> waiting;
  for (const Locked* target : stuck) {
    for (Dependence& dependence : target->dependents()) {
      const WorkerRecord* worker = request_of(dependence).from;
      if (&worker->stage() == &stage.core()) waiting.insert(worker);
    }
  }
  return waiting.size() < stage.active();
}

/// Fails the newest call among stages that only wait for one another. False if there are none.
bool fail_a_stuck_call(const LockedStages& stages) {
  LockedStages stuck = stages;
  for (auto stage = stuck.begin(); stage != stuck.end();) {
    if (can_progress(**stage, stuck)) {
      stuck.erase(stage);
      stage = stuck.begin();
    } else {
      ++stage;
    }
  }
  for (Locked* stage : stuck) {
    std::vector<StageRequest*> calls = circular_requests(*stage, stages);
    std::erase_if(calls, [](const StageRequest* request) {
      return !has_state(*request, CallRequest::State::queued);
    });
    if (calls.empty()) continue;
    std::string names;
    for (const Locked* each : stuck) {
      names += fmt::format("{}'{}'", names.empty() ? "" : ", ", each->core().options().name);
    }
    const std::string problem = fmt::format(
        "a cycle of calls cannot progress: every worker of {} waits for a call that none of them "
        "is free to take",
        names);
    stage->fail(static_cast<CallRequest&>(*calls.back()),
                stage->core().error(Errc::deadlock, problem));
    return true;
  }
  return false;
}

bool is_awaited_by_another_supervisor(StageCore& stage) {
  const Locked locked(stage, Locked::By::supervisor);
  for (Dependence& dependence : locked.dependents()) {
    if (request_of(dependence).from->stage().supervisor() != stage.supervisor()) return true;
  }
  return false;
}

/// Locks the stages that wait for `stages` now, at one remove or more, and adds them. Each is sure
/// to exist, since its worker waits in a stage that is locked.
void lock_those_that_wait(LockedSet& locks, LockedStages& stages) {
  for (std::size_t index = 0; index < stages.size(); ++index) {
    for (Dependence& dependence : stages[index]->dependents()) {
      StageCore& from = request_of(dependence).from->stage();
      if (find_locked(stages, from) == nullptr) stages.push_back(&locks.add(from));
    }
  }
}

/// False if there was none.
bool break_cycles(const LockedStages& stages) {
  bool found = false;
  while (admit_over_capacity(stages)) found = true;
  while (fail_a_stuck_call(stages)) found = true;
  return found;
}

}  // namespace

void break_shared_cycles_through(StageCore& stage) {
  if (!is_awaited_by_another_supervisor(stage)) return;
  LockedSet locks;
  LockedStages stages{&locks.add(stage)};
  lock_those_that_wait(locks, stages);
  if (!break_cycles(stages)) return;
  for (Locked* each : stages) each->note_shared_cycle();
}

void Cycles::add_shared(StageCore& stage) {
  if (!includes(stage)) stages_.push_back(&stage);
  any_is_shared_ = true;
}

bool Cycles::find_through(StageCore& stage) {
  const std::size_t known = stages_.size();
  const Stages upstream = upstream_of(stage, past_dependents);
  if (!contains(upstream, &stage)) return false;
  for (StageCore* other : upstream) {
    if (includes(*other) || !contains(upstream_of(*other, past_dependents), &stage)) continue;
    stages_.push_back(other);
  }
  return stages_.size() > known;
}

void Cycles::break_all() {
  LockedSet locks;
  LockedStages stages;
  for (StageCore* stage : stages_) stages.push_back(&locks.add(*stage));
  if (any_is_shared_) lock_those_that_wait(locks, stages);
  break_cycles(stages);
}

}  // namespace leat::detail
