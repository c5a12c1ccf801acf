#include "stage/dispatch.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "stage/calls.hpp"
#include "stage/settle.hpp"

namespace leat::detail {
namespace {

using State = Worker::State;

/// Keeps a burst of large items within the processor's first cache.
constexpr std::size_t most_bytes_in_a_burst = std::size_t{16} * 1024;

/// A burst spends one unit of its worker's budget for each such time that it is expected to take.
constexpr Duration time_for_a_unit_of_budget{200};

void measure_service(StageState& stage, Worker& worker) noexcept {
  const TimePoint time = now();
  stage.meter.note_progress(time, stage.done());
  stage.meter.add_service(time - *worker.started, worker.load->size, stage.recipe->batched,
                          stage.takes_bursts() ? 1 : stage.crew.active());
}

/// Outputs that come together overflow a small queue for a moment, however idle its stage is. Such
/// a wait is short beside the handler's own time, and does not show that the next stage is slower.
bool was_blocked_briefly(const Worker& worker) noexcept {
  const auto items = static_cast<Duration::rep>(worker.load->size);
  return worker.blocked_for < items * worker.stage.meter.last_cost() / 8;
}

void finish_load(StageState& stage, Worker& worker) noexcept {
  Load& load = *worker.load;
  Totals& totals = stage.totals;
  const std::size_t unhandled = load.interrupted + load.remaining();
  const std::size_t succeeded = load.size - load.failed - unhandled;
  if (worker.started && unhandled == 0 && load.size > 0) measure_service(stage, worker);

  worker.parcel->inputs = succeeded;
  for (const Load::Claim& claim : load.calls) {
    if (claim.call->succeeded) {
      --worker.parcel->inputs;
      ++totals.done;
    }
    answer(stage, *claim.call);
  }
  totals.failed += load.failed;
  totals.dropped += unhandled;
  const std::size_t most_counted = stage.batching ? 1 : load.size;
  totals.successes += std::min(succeeded, most_counted);
  // Callers that give up are not a stall, which would call for still more workers.
  totals.failures += std::min(load.failed + load.interrupted, most_counted);

  if (stage.sequencer) {
    stage.sequencer->fill(worker.ticket, worker.parcel);
  } else {
    account_for(stage, *worker.parcel);
  }
  stage.backlog->release(load);
  if (std::exchange(worker.suspended, false)) --stage.crew.suspended;
  worker.has_load = false;
}

/// Accounts for the load or the claimed parcel, whichever the worker holds.
void finish_step(StageState& stage, Worker& worker) noexcept {
  const bool delivered = worker.claimed != nullptr || (worker.has_load && !stage.sequencer);
  if (delivered) stage.crew.recently_blocked = std::exchange(worker.was_blocked, false);
  if (worker.has_load) finish_load(stage, worker);
  if (worker.claimed != nullptr) {
    account_for(stage, *std::exchange(worker.claimed, nullptr));
    stage.sequencer->close();
  }
}

/// How many outputs the next stage has room for, so that a burst does not overshoot it.
std::size_t room_ahead(const StageState& stage) noexcept {
  if (stage.next == nullptr || !stage.takes_bursts()) return SIZE_MAX;
  const Guard guard(stage.next->lock);
  const StageState& next = stage.next->state();
  return next.room(next.backlog->counts());
}

std::size_t load_size(const StageState& stage, std::size_t room) noexcept {
  if (stage.batching) return stage.batching->options.size;
  if (!stage.takes_bursts()) return 1;
  if (stage.sequencer) room = std::min(room, stage.sequencer->room());
  const std::size_t fitting = most_bytes_in_a_burst / stage.recipe->item_size;
  return std::max<std::size_t>(std::min({stage.meter.stride(), room, fitting}), 1);
}

void begin_load(StageState& stage, Worker& worker) noexcept {
  Load& load = *worker.load;
  load.size = load.remaining();
  load.failed = load.interrupted = 0;
  for (const Load::Claim& claim : load.calls) start_call(*claim.call, worker);
  if (stage.sequencer) worker.ticket = stage.sequencer->open(stage.batching ? 1 : load.size);

  worker.started.reset();
  worker.blocked_for = {};
  if (!load.stamps.empty()) {
    worker.started = now();
    for (const TimePoint stamp : load.stamps) stage.meter.add_wait(*worker.started - stamp);
  }
  load.may_continue =
      !worker.started && load.calls.empty() && !stage.batching && !stage.sequencer && !stage.keyed;
  worker.has_load = true;
  worker.interrupted = false;
  stage.crew.set_state(worker, State::active);

  if (stage.takes_bursts()) {
    const auto items = static_cast<Duration::rep>(load.size);
    const auto cost = std::max(items, items * stage.meter.last_cost() / time_for_a_unit_of_budget);
    spend_budget(static_cast<int>(std::min<Duration::rep>(cost, full_budget)));
  }
}

void take_load(StageState& stage, Worker& worker, std::size_t room) {
  if (stage.sequencer) stage.sequencer->prepare([&] { return stage.recipe->make_parcel(); });
  Load& load = *worker.load;
  load.calls.clear();
  load.stamps.clear();
  load.lanes.clear();
  try {
    stage.backlog->take(load, load_size(stage, room));
  } catch (...) {
    // What has left the queue must be accounted for when the worker is dismissed.
    begin_load(stage, worker);
    throw;
  }
  begin_load(stage, worker);
}

Step choose_step(StageState& stage, Worker& worker, bool must_yield, std::size_t room) {
  Crew& crew = stage.crew;
  crew.set_state(worker, State::coming);
  if (stage.sequencer && !stage.closed && !stage.halted) {
    worker.claimed = stage.sequencer->claim();
    if (worker.claimed != nullptr) {
      crew.set_state(worker, State::active);
      return Step::deliver;
    }
  }
  if (stage.closed || crew.take_retirement(worker)) {
    crew.set_state(worker, State::gone);
    return Step::leave;
  }
  if (crew.active() >= stage.limit || ready_loads(stage, stage.backlog->counts()) == 0) {
    crew.rest(worker);
    return Step::wait;
  }
  if (must_yield) {
    this_fiber().schedule();
    return Step::wait;
  }
  take_load(stage, worker, room);
  return Step::handle;
}

}  // namespace

Step next_step(Worker& worker, bool must_yield) {
  StageState& stage = worker.stage;
  const std::size_t room = must_yield ? 0 : room_ahead(stage);
  const Guard guard(stage.port.lock);
  finish_step(stage, worker);
  const Step step = choose_step(stage, worker, must_yield, room);
  settle(stage);
  return step;
}

void dismiss(Worker& worker) noexcept {
  StageState& stage = worker.stage;
  const Guard guard(stage.port.lock);
  if (worker.state == State::gone) return;
  stage.halted = true;
  finish_step(stage, worker);
  if (worker.load->remaining() > 0) stage.leftovers.push_back(std::move(worker.load));
  stage.crew.set_state(worker, State::gone);
  settle(stage);
}

void adopt_batching(StageState& stage, BatchOptions options) {
  const Guard guard(stage.port.lock);
  if (stage.batching) return;
  stage.use_batching(options);
  settle(stage);
}

void note_suspended(Worker& worker) noexcept {
  const Guard guard(worker.stage.port.lock);
  worker.suspended = true;
  // Only the first changes anything: from then on, more workers could help.
  if (worker.stage.crew.suspended++ == 0) settle(worker.stage);
}

void note_blocked(Worker& worker) noexcept {
  const Guard guard(worker.stage.port.lock);
  // A factory is no handler, and its worker holds nothing up.
  if (worker.state != State::active || worker.blocks++ > 0) return;
  if (worker.started) worker.blocked_since = now();
  worker.was_blocked = true;
  ++worker.stage.crew.blocked;
  settle(worker.stage);
}

void note_unblocked(Worker& worker) noexcept {
  const Guard guard(worker.stage.port.lock);
  if (worker.state != State::active || --worker.blocks > 0) return;
  if (worker.started) {
    const Duration waited = now() - worker.blocked_since;
    *worker.started += waited;
    worker.blocked_for += waited;
    if (was_blocked_briefly(worker)) worker.was_blocked = false;
  }
  if (worker.was_blocked) worker.stage.crew.recently_blocked = true;
  --worker.stage.crew.blocked;
  settle(worker.stage);
}

void account_for(StageState& stage, Parcel& parcel) noexcept {
  const std::size_t inputs = std::exchange(parcel.inputs, 0);
  const std::size_t left = parcel.size();
  // There is no telling which items of a batch an output came from.
  const std::size_t dropped = stage.batching && left > 0 ? inputs : left;
  parcel.pop(left);
  stage.totals.done += inputs - dropped;
  stage.totals.dropped += dropped;
}

}  // namespace leat::detail
