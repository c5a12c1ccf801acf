#include "stage/demand.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

std::size_t loads_in(const StageState& stage, const Backlog::Counts& counts) noexcept {
  if (!stage.batching) return stage.takes_bursts() ? counts.ready : counts.independent;
  const std::size_t size = stage.batching->options.size;
  const std::size_t partial = stage.batching->flush && counts.ready % size > 0 ? 1 : 0;
  return std::min(counts.ready / size + partial, counts.independent);
}

std::size_t within_window(const StageState& stage, std::size_t loads) noexcept {
  if (stage.halted) return 0;
  return stage.sequencer ? std::min(loads, stage.sequencer->room()) : loads;
}

bool could_use_workers(const StageState& stage) noexcept {
  if (stage.options.tuning == Tuning::classic) return true;
  const Crew& crew = stage.crew;
  // More workers would only queue up at the stage that is full.
  if (crew.blocked > 0 || crew.recently_blocked) return false;
  // A handler that never waits is as quick as its loop, however many workers share that.
  return (stage.on_threads() ? crew.active() : crew.suspended) > 0;
}

}  // namespace

std::size_t ready_loads(const StageState& stage, const Backlog::Counts& counts) noexcept {
  return within_window(stage, loads_in(stage, counts));
}

Demand::Demand(const StageState& stage) noexcept
    : counts(stage.backlog->counts()),
      ready(ready_loads(stage, counts)),
      waiting(ready),
      may_grow(could_use_workers(stage)) {
  // With keys, there is no telling whether an item that has not entered could run.
  if (!stage.keyed && !stage.injectors.empty()) {
    waiting += stage.batching ? stage.injectors.size() / stage.batching->options.size
                              : stage.injectors.size();
  }
  waiting = within_window(stage, waiting);

  const Crew& crew = stage.crew;
  const std::size_t staying = crew.staying();
  const std::size_t allowed = std::min(staying, stage.limit);
  available = allowed - std::min(allowed, crew.active());

  const bool pressed = may_grow && exceeds_workers();
  if (pressed) {
    // That includes any active ones that were to retire: keeping those frees no hands.
    workers_wanted = std::min(crew.active() + waiting, stage.limit) - allowed;
    at_ceiling = crew.active() + waiting > stage.limit;
  } else if (staying == 0 && waiting > 0) {
    workers_wanted = 1;
  }
  clogged = pressed || (exceeds_workers() && counts.size >= stage.capacity);
  working = ready > 0 || crew.active() > 0;
}

}  // namespace leat::detail
