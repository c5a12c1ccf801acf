// How a stage keeps the items that will be tried again, and holds off when it is told to.

#include <algorithm>
#include <utility>

#include "stage/core.hpp"

namespace leat::detail {

WorkerRecord::WorkerRecord(StageCore& stage, std::unique_ptr<Worker> worker) noexcept
    : stage_(stage), worker_(std::move(worker)) {
  on_overload = [](TaskOwner& owner, std::optional<Duration> delay) noexcept {
    auto& self = static_cast<WorkerRecord&>(owner);
    self.stage().note_overload(self, delay);
  };
}

bool StageCore::keeps_items() const noexcept {
  return handler_.keeps_items || options_.retry.attempts > 1;
}

std::uint64_t StageCore::count_done() noexcept {
  const Locked locked(*this);
  return totals_.done;
}

bool StageCore::may_overtake_retries() const noexcept {
  return options_.max_workers > 1 || backlog_.has_keys() || backlog_.retries().empty();
}

/// How much work a worker could take, when `fresh` is what the queue has ready.
std::size_t StageCore::ready_with_retries(std::size_t fresh) const noexcept {
  const Retries& retries = backlog_.retries();
  if (!may_overtake_retries()) fresh = 0;
  return std::min(fresh + retries.ready(), hold_off_.allowed()) + (retries.has_spent() ? 1 : 0);
}

bool StageCore::is_turn_of_a_retry() const noexcept {
  if (backlog_.retries().ready() == 0) return false;
  return !hold_off_.wants_new_item() || !may_overtake_retries() || fresh_in(backlog_.counts()) == 0;
}

void StageCore::take_retry(WorkerRecord& record) {
  RetryChain& chain = backlog_.retries().claim();
  record.chain_ = &chain;
  record.worker().inputs.keys.swap(chain.keys);
  if (sequencer_) sequencer_->prepare_part(chain.ticket);
  record.tries = backlog_.retries().take(chain, record.worker());
}

void StageCore::prepare_to_postpone(const WorkerRecord& record) {
  if (!sequencer_) return;
  const Locked locked(*this);
  sequencer_->prepare_part(record.assignment_.ticket);
}

/// It is a worker that does this, since it has to pass on the outputs that waited for their turn.
void StageCore::end_spent_chains() noexcept {
  while (RetryChain* const chain = backlog_.retries().spent()) {
    Inputs held{.keys = std::move(chain->keys)};
    backlog_.release(held);
    if (sequencer_) sequencer_->skip(chain->ticket);
    backlog_.retries().end(*chain);
  }
}

/// Takes over what the worker has set aside. That is done only once its outputs have left, since
/// those of the retries come after them.
void StageCore::file_retries(WorkerRecord& record) noexcept {
  Retries& retries = backlog_.retries();
  RetryChain* chain = std::exchange(record.chain_, nullptr);
  record.tries = {};
  // A chain is left with retries too if a move threw while the worker took the first.
  if (!std::exchange(record.assignment_.unfinished, false) &&
      (chain == nullptr || chain->retries.empty())) {
    if (chain != nullptr) retries.end(*chain);
    record.postponed.clear();
    return;
  }
  answer_unwanted_calls(record);
  const bool in_order = sequencer_ || backlog_.has_keys() || options_.max_workers == 1;
  while (!record.postponed.empty()) {
    chain = &retries.adopt(record.postponed, chain);
    if (!in_order) retries.schedule(*std::exchange(chain, nullptr));
  }
  if (chain != nullptr) {
    chain->keys.swap(record.worker().inputs.keys);
    chain->ticket = record.assignment_.ticket;
    retries.schedule(*chain);
  }
  if (retries.ready() > 0) backlog_.note_arrival();
  news_.seen |= fact::pause_begun;
}

// A cancellation may be on its way to this worker, so an abandoned call must not go to another.
void StageCore::answer_unwanted_calls(WorkerRecord& record) noexcept {
  for (RetryChain& chain : record.postponed) {
    for (Retry& retry : chain.retries) {
      retry.items.remove_if([this](Retry::Item& item) {
        CallRequest* const call = item.call;
        if (call == nullptr || (!call->is_abandoned() && phase_ != Phase::closed)) return false;
        ++totals_.dropped;
        call->withdrawn_item = std::move(item.box);
        call->answer(stage_.lock_, backlog_.closed_error());
        return true;
      });
    }
  }
}

void StageCore::note_overload(WorkerRecord& record, std::optional<Duration> delay) noexcept {
  // A backend's word is not enough to stop a stage for good.
  const Duration longest = std::max(options_.retry.patience, RetryOptions().patience);
  const Duration pause = std::clamp(delay.value_or(Duration::zero()), Duration::zero(), longest);
  const Locked locked(*this);
  if (record.assignment_.handling > 0) {
    if (!std::exchange(record.assignment_.overloaded, true)) ++overloaded_workers_;
    record.assignment_.delay = std::max(record.assignment_.delay, pause);
  }
  if (pause == Duration::zero()) return;
  hold_off_.wait_until(Delay(pause).after(now()));
  news_.seen |= fact::pause_begun;
}

/// Tells the hold-off how the worker's handler has ended.
void StageCore::track_overload(const WorkerRecord& record, bool was_cut_short) noexcept {
  const WorkerRecord::Assignment& assignment = record.assignment_;
  if (assignment.overloaded) {
    --overloaded_workers_;
    hold_off_.note_refusal(assignment.is_probe, assignment.delay > Duration::zero(), now());
    news_.seen |= fact::pause_begun;
  } else if (!was_cut_short) {
    hold_off_.note_answer();
  } else if (assignment.is_probe) {
    hold_off_.repeat_probe();
  }
}

TimePoint StageCore::end_pauses(TimePoint time) noexcept {
  {
    const Guard guard(stage_.lock_);
    news_.seen &= ~fact::pause_begun;
    if (!is_pausing()) return TimePoint::max();
  }
  const Locked locked(*this, Locked::By::supervisor);
  const std::size_t ready_before = ready_in(backlog_.counts());
  const TimePoint next = std::min(backlog_.retries().release(time), hold_off_.release(time));
  if (ready_in(backlog_.counts()) > ready_before) backlog_.note_arrival();
  return next;
}

}  // namespace leat::detail
