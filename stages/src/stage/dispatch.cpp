// How a stage gives work to its workers.

#include <algorithm>
#include <utility>

#include <leat/runtime/detail/lanes.hpp>
#include <leat/runtime/detail/on_exit.hpp>

#include "stage/core.hpp"

namespace leat::detail {
namespace {

/// Keeps a burst of large items within the processor's first cache.
constexpr std::size_t most_bytes_in_a_burst = std::size_t{16} * 1024;

/// A burst that is shorter than the meter's stride by this factor shows that the worker has caught
/// up with its injectors.
constexpr std::size_t short_burst_factor = 8;

/// A burst spends one unit of its worker's budget for each such time that it is expected to take.
constexpr Duration time_for_a_unit_of_budget{200};
/// An item counts as at least this. An injector spends a whole unit on each, so a worker that has
/// fallen behind it catches up, and does not leave its queue full for good.
constexpr Duration least_time_for_an_item = time_for_a_unit_of_budget / 4;

void start_calls(WorkerRecord& record) noexcept {
  for (const Inputs::Call& call : record.worker().inputs.calls) {
    call.request->set_state(CallRequest::State::running);
    call.request->worker = &record;
    call.request->is_postponed = false;
  }
}

}  // namespace

[[gnu::flatten]] StageCore::Step StageCore::next_step(WorkerRecord& worker, bool must_yield) {
  if (is_chasing_a_thread(worker)) let_next_run_grow();
  const std::size_t room = must_yield ? 0 : room_ahead();
  const Locked locked(*this, by_its_worker());
  const bool had_a_burst = takes_bursts_ && worker.assignment_.handling > 1;
  end_handling(worker);
  end_delivery(worker);
  if (had_a_burst && may_look_again(worker)) {
    workers_.set_state(worker, WorkerRecord::State::coming);
    this_fiber().schedule();
    return Step::wait;
  }
  return choose_step(worker, must_yield, room);
}

/// A worker that has caught up with an injector on another thread would take the lock from it for
/// every few items. Only the worker writes these members, so it needs no lock to read them.
bool StageCore::is_chasing_a_thread(const WorkerRecord& record) const noexcept {
  return record.assignment_.is_short_burst && record.assignment_.handling > 1 &&
         stage_.lock_.is_shared();
}

/// After a burst, the task that sent it is likely to be waiting for its turn with more. Looking
/// again after that costs less than resting and being woken. Handlers that suspend send only a few
/// items in a turn, and it is better to let those gather for a slice.
bool StageCore::may_look_again(const WorkerRecord& worker) const noexcept {
  return worker.last_wake_ == Urgency::at_once && phase_ == Phase::running && !sequencer_ &&
         backlog_.counts().size == 0 && !this_thread.ready.empty();
}

StageCore::Step StageCore::choose_step(WorkerRecord& worker, bool must_yield, std::size_t room) {
  using State = WorkerRecord::State;
  workers_.set_state(worker, State::coming);
  if (backlog_.retries().has_spent()) end_spent_chains();
  if (sequencer_ && phase_ == Phase::running) {
    if (const auto claimed = sequencer_->claim(worker.worker().outputs)) {
      worker.assignment_ = {
          .delivering = true, .succeeded = claimed->inputs, .bytes = claimed->bytes};
      workers_.set_state(worker, State::active);
      return Step::deliver;
    }
  }
  if (phase_ == Phase::closed || workers_.take_retirement(worker)) {
    workers_.set_state(worker, State::gone);
    return Step::leave;
  }
  if (workers_.active() >= limit() || ready_in(backlog_.counts()) == 0) {
    workers_.rest(worker);
    return Step::wait;
  }
  if (must_yield) {
    this_fiber().schedule();
    return Step::wait;
  }

  if (sequencer_) sequencer_->prepare();
  Inputs& inputs = worker.worker().inputs;
  inputs.clear();
  // Even if a move throws, what has left the queue must be accounted for.
  const OnExit taken([&] { begin_handling(worker); });
  if (is_turn_of_a_retry()) {
    take_retry(worker);
  } else {
    Portion portion(how_many_to_take(room), batcher_ ? batcher_->bytes() : SIZE_MAX);
    backlog_.pass_over_late_calls(meter_.mean_cost());
    backlog_.take(inputs, portion);
    if (batcher_) batcher_->note_taken(worker.worker().inputs_left());
  }
  return Step::handle;
}

// The worker stays active, and no more work becomes ready than it takes, so there is nothing to
// settle. If a move throws, the item that has succeeded is accounted for as the worker's last.
bool StageCore::finish_and_take_fast(WorkerRecord& record) {
  Inputs& inputs = record.worker().inputs;
  const Guard guard(stage_.lock_);
  if (!may_take_fast(record)) return false;
  for (const Inputs::Call& call : inputs.calls) {
    call.request->answer(stage_.lock_, backlog_.closed_error());
  }
  backlog_.release(inputs);
  if (weighs_) stage_.fast_bytes_ += inputs.bytes();
  inputs.clear();
  Portion one(1, SIZE_MAX);
  backlog_.take(inputs, one);
  if (weighs_) stage_.fast_bytes_ -= inputs.bytes();
  --stage_.fast_takes_;
  start_calls(record);
  return true;
}

/// The worker still has the task-local values of its last caller. So only a call with the same
/// values may follow a call, and only an injected item may follow another. A worker that its caller
/// has cancelled does not get here, since it has no budget.
bool StageCore::may_take_fast(const WorkerRecord& record) noexcept {
  if (stage_.fast_takes_ == 0 || (news_.watch & fact::change_while_awaited) != 0) return false;
  const Inputs& inputs = record.worker().inputs;
  const Queue::Next next = backlog_.next(inputs);
  if (!next.is_plain || inputs.calls.empty() != (next.call == nullptr)) return false;
  return next.call == nullptr || (next.call->values == inputs.calls.front().request->values &&
                                  !is_late(*next.call, meter_.mean_cost()));
}

/// How many outputs the next stage has room for, so that a burst does not overshoot it.
std::size_t StageCore::room_ahead() const noexcept {
  if (stage_.next() == nullptr || !takes_bursts_) return SIZE_MAX;
  const Guard guard(stage_.next()->lock_);
  return stage_.next()->core().backlog_.room();
}

std::size_t StageCore::how_many_to_take(std::size_t room) const noexcept {
  if (batcher_) return batcher_->size();
  if (!takes_bursts_ || hold_off_.holds()) return 1;
  if (sequencer_) room = std::min(room, sequencer_->room());
  const std::size_t fitting = most_bytes_in_a_burst / handler_.item_size;
  return std::max<std::size_t>(std::min({meter_.stride(), room, fitting}), 1);
}

void StageCore::begin_handling(WorkerRecord& record) noexcept {
  Worker& worker = record.worker();
  const std::size_t count = worker.inputs_left();
  WorkerRecord::Assignment& assignment = record.assignment_ = {.handling = count};
  worker.inputs.count = count;
  worker.failed = worker.interrupted = worker.postponed = worker.output_bytes = 0;
  if (weighs_) backlog_.add_bytes(worker.inputs.bytes());
  if (hold_off_.holds() && count > 0) {
    assignment.is_probe = true;
    hold_off_.begin_probe(record.chain_ != nullptr, now());
    news_.seen |= fact::pause_begun;
  }
  record.blames_item = false;
  if (permits_) --*permits_;
  workers_.set_state(record, WorkerRecord::State::active);
  start_calls(record);
  if (record.chain_ != nullptr) {
    assignment.ticket = record.chain_->ticket;
  } else if (sequencer_ && count > 0) {
    assignment.ticket = sequencer_->open(batcher_ ? 1 : count);
  }

  if (!worker.inputs.stamps.empty()) {
    assignment.started = now();
    for (const TimePoint stamp : worker.inputs.stamps) meter_.add_wait(*assignment.started - stamp);
  }
  worker.may_continue = takes_fast_ && !assignment.started && record.chain_ == nullptr;

  if (on_threads()) {
    // There is no telling when a thread waits, so it is taken to from the start.
    workers_.set_suspended(record, true);
    record.sample_ = samples_.start(in_flight());
    if (record.sample_) worker.may_continue = false;
  } else if (takes_bursts_) {
    assignment.is_short_burst =
        count < meter_.stride() / short_burst_factor && worker.inputs.calls.empty();
    const Duration each = std::max(meter_.last_cost(), least_time_for_an_item);
    const auto cost = static_cast<Duration::rep>(count) * each / time_for_a_unit_of_budget;
    spend_budget(static_cast<int>(std::min<Duration::rep>(cost, full_budget)));
  }
}

void StageCore::adopt_batching(BatchOptions options) {
  const Locked locked(*this);
  if (!batcher_) use_batching(options);
}

bool StageCore::excuse_failure(WorkerRecord& worker, const Error& error) noexcept {
  const Locked locked(*this);
  if (worker.state_ != WorkerRecord::State::starting) return false;
  workers_.set_state(worker, WorkerRecord::State::gone);
  // One that was to retire stays in its place.
  workers_.keep(workers_.staying() + 1);
  news_.seen |= fact::worker_not_started;
  news_.start_error = error;
  return workers_.size() > 0;
}

void StageCore::dismiss(WorkerRecord& worker) noexcept {
  using State = WorkerRecord::State;
  // First, so that it is destroyed once the lock has been released.
  std::list<WorkerRecord> removed;
  const Locked locked(*this);
  if (worker.state_ != State::gone) {
    if (worker.state_ != State::starting && phase_ == Phase::running) phase_ = Phase::halted;
    end_handling(worker);
    end_delivery(worker);
    workers_.set_state(worker, State::gone);
  }
  if (worker.worker().inputs_left() == 0) workers_.remove(worker, removed);
}

// The wait list holds the lock.
void WorkerRecord::withdrawn() noexcept {
  stage_.workers_.set_state(*this, State::coming);
}

}  // namespace leat::detail
