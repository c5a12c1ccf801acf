// How a stage accounts for what its workers do with their work.

#include <utility>

#include "stage/core.hpp"

namespace leat::detail {
namespace {

/// The tuner gets this many samples for each one of the latencies. More would cost the quickest
/// stages a tenth of their time.
constexpr std::size_t samples_in_a_stride = 2;

}  // namespace

void StageCore::end_handling(WorkerRecord& record) noexcept {
  WorkerRecord::Assignment& assignment = record.assignment_;
  const std::size_t count = std::exchange(assignment.handling, 0);
  if (count == 0) return;
  Worker& worker = record.worker();
  const std::size_t unhandled = worker.interrupted + worker.inputs_left();
  const bool failed = worker.failed + worker.postponed > 0 || assignment.overloaded;
  if (failed && !record.suspended_) sample_instant_failure(record);
  // A handler that neither waited nor failed has asked nothing of the backend.
  if (permits_ && !record.suspended_ && !failed) ++*permits_;
  if (assignment.started || record.sample_) measure(record, count, unhandled);
  workers_.set_suspended(record, false);

  totals_.failed += worker.failed;
  totals_.dropped += unhandled;
  assignment.succeeded = count - worker.failed - unhandled - worker.postponed;
  assignment.unfinished =
      worker.postponed > 0 || (record.chain_ != nullptr && !record.chain_->retries.empty());
  if (is_pausing()) track_overload(record, unhandled > 0);
  if (weighs_) {
    backlog_.remove_bytes(worker.inputs.bytes());
    assignment.bytes = worker.output_bytes + worker.outputs_left() * handler_.output_size;
    backlog_.add_bytes(assignment.bytes);
  }
  for (const Inputs::Call& call : worker.inputs.calls) {
    if (call.request->is_postponed) continue;
    if (call.request->succeeded) {
      --assignment.succeeded;
      ++totals_.done;
    }
    call.request->answer(stage_.lock_, backlog_.closed_error());
  }
  if (sequencer_) {
    const Sequencer::Counts counts{worker.outputs_left(), assignment.succeeded, assignment.bytes};
    if (assignment.unfinished) {
      if (counts.inputs == 0) backlog_.remove_bytes(counts.bytes);
      sequencer_->fill_part(assignment.ticket, worker.outputs, counts);
    } else {
      sequencer_->fill(assignment.ticket, worker.outputs, counts);
    }
    if (assignment.held_up) lately_held_up_ = true;
  } else {
    assignment.delivering = true;
  }
}

// A client library, or the process itself, can refuse an item before its handler first waits. In a
// stage whose handlers never do, there is nothing to tune. Successes that did not wait are no
// samples, and must not thin these out: refusals behind a cache would then pass for background.
void StageCore::sample_instant_failure(WorkerRecord& record) noexcept {
  if (samples_.has_had_any()) record.sample_ = samples_.start(in_flight() + 1);
}

void StageCore::measure(WorkerRecord& record, std::size_t count, std::size_t unhandled) noexcept {
  const WorkerRecord::Assignment& assignment = record.assignment_;
  const TimePoint time = now();
  if (auto sample = std::exchange(record.sample_, std::nullopt)) {
    using Kind = Sample::Kind;
    const Worker& worker = record.worker();
    const bool failed = worker.failed + worker.postponed > 0 || assignment.overloaded;
    const Kind outcome = unhandled > 0 ? Kind::cancelled : failed ? Kind::failed : Kind::succeeded;
    if (outcome == Kind::failed && assignment.overloaded) sample->cause = Sample::Cause::overload;
    if (outcome == Kind::failed && record.blames_item) sample->cause = Sample::Cause::item;
    sample->delay = assignment.delay;
    samples_.end(*sample, outcome, time, assignment.blocked_for);
  }
  if (!assignment.started) return;
  const Duration took = time - *assignment.started - assignment.blocked_for;
  if (unhandled > 0) return meter_.add_unfinished(took);
  meter_.note_progress(time, totals_.done);
  meter_.add_service(took, count, handler_.batched, takes_bursts_ ? 1 : workers_.active());
  backlog_.stamp_one_in(meter_.stride());
  samples_.count_handler(record.suspended_);
  samples_.set_stride(meter_.stride() / samples_in_a_stride);
}

void StageCore::end_delivery(WorkerRecord& record) noexcept {
  Worker& worker = record.worker();
  if (record.chain_ != nullptr || !record.postponed.empty()) file_retries(record);
  // A key is held until its outputs have left, so that they keep their order.
  backlog_.release(worker.inputs);
  if (!std::exchange(record.assignment_.delivering, false)) return;
  lately_held_up_ = record.assignment_.held_up;
  const std::size_t left = handler_.has_outputs ? worker.outputs_left() : 0;
  if (left > 0) worker.pop_outputs(left);
  account_for(
      {.outputs = left, .inputs = record.assignment_.succeeded, .bytes = record.assignment_.bytes});
  if (sequencer_) sequencer_->close();
}

/// Counts inputs as done, or as dropped if their outputs are left.
void StageCore::account_for(Sequencer::Counts left) noexcept {
  // There is no telling which items of a batch an output came from.
  const std::size_t dropped = batcher_ && left.outputs > 0 ? left.inputs : left.outputs;
  backlog_.remove_bytes(left.bytes);
  totals_.done += left.inputs - dropped;
  totals_.dropped += dropped;
}

void StageCore::note_handled(WorkerRecord& worker) noexcept {
  const Locked locked(*this);
  end_handling(worker);
}

void StageCore::note_suspended(WorkerRecord& worker) noexcept {
  {
    // Nothing follows from one more handler that waits, unless it is the first or a sample.
    const Guard guard(stage_.lock_);
    if (workers_.suspended() > 0 && samples_.skip_one())
      return workers_.set_suspended(worker, true);
  }
  const Locked locked(*this);
  workers_.set_suspended(worker, true);
  worker.sample_ = samples_.start(in_flight());
  if (worker.sample_) worker.worker().may_continue = false;
}

void StageCore::note_blocked(WorkerRecord& worker) noexcept {
  const Locked locked(*this);
  if (!workers_.block(worker)) return;
  worker.blocked_since_ = now();
  worker.worker().may_continue = false;
}

void StageCore::note_unblocked(WorkerRecord& worker) noexcept {
  const Locked locked(*this);
  if (!workers_.unblock(worker)) return;
  WorkerRecord::Assignment& assignment = worker.assignment_;
  assignment.blocked_for += now() - worker.blocked_since_;
  // Outputs that come together overflow a small queue for a moment, however idle its stage is. Such
  // a wait is short beside the handler's own time, and does not show that the next stage is slower.
  const auto items = static_cast<Duration::rep>(assignment.handling + assignment.succeeded);
  if (std::exchange(worker.in_cycle_, false)) return;
  assignment.held_up = assignment.blocked_for >= items * meter_.last_cost() / 8;
  if (assignment.held_up) lately_held_up_ = true;
}

void StageCore::note_computing(double part) noexcept {
  const Guard guard(stage_.lock_);
  computing_ = computing_ == 0 ? part : (computing_ + part) / 2;
  computing_is_fresh_ = true;
}

}  // namespace leat::detail
