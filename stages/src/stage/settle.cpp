// What follows from each change to a stage.

#include <algorithm>
#include <utility>

#include "stage/core.hpp"

namespace leat::detail {
namespace {

using WorkerState = WorkerRecord::State;

/// Several times what it costs to wake another loop.
constexpr Duration worth_another_loop = std::chrono::microseconds(15);

/// A worker that goes from one item straight to the next costs a third of one that rests between
/// them. So where the busy ones will be back this soon, only a few idle ones are woken at a time.
/// Each of those wakes another if work is left.
constexpr Duration quick_work = std::chrono::microseconds(250);
constexpr std::size_t most_woken_for_quick_work = 4;

}  // namespace

// The place of an item that failed is not filled until the supervisor has seen the failure. So a
// backend that refuses one request too many is not asked again at once.
std::size_t StageCore::limit() const noexcept {
  const std::size_t limit = limit_ - std::min(limit_, samples_.failures());
  return permits_ ? std::min(limit, workers_.active() + *permits_) : limit;
}

std::size_t StageCore::in_flight() const noexcept {
  return workers_.suspended() - std::min(workers_.suspended(), workers_.blocked());
}

std::size_t StageCore::batches_in(const Queue::Counts& queue) const noexcept {
  std::size_t batches = batcher_->batches_in(queue.ready);
  if (weighs_) {
    // A batch that an injector waits for would never fill.
    batches = std::max<std::size_t>({batches, backlog_.queued_bytes() / batcher_->bytes(),
                                     backlog_.waits_for_bytes() ? 1U : 0U});
  }
  return std::min(batches, queue.independent);
}

/// How much of the queue workers could take now, if nothing made the stage pause.
std::size_t StageCore::fresh_in(const Queue::Counts& queue) const noexcept {
  const std::size_t items = takes_bursts_ ? queue.ready : queue.independent;
  const std::size_t fresh = batcher_ ? batches_in(queue) : items;
  return sequencer_ ? std::min(fresh, sequencer_->room()) : fresh;
}

std::size_t StageCore::ready_in(const Queue::Counts& queue) const noexcept {
  if (phase_ == Phase::halted) return 0;
  const std::size_t fresh = fresh_in(queue);
  return is_pausing() ? ready_with_retries(fresh) : fresh;
}

[[gnu::flatten]] StageCore::Demand StageCore::demand() const noexcept {
  const Queue::Counts queue = backlog_.counts();
  const std::size_t ready = ready_in(queue);
  std::size_t waiting = ready;
  // With keys, there is no telling whether an item that has not entered could run. More workers
  // would not let in one that waits for bytes, or for the end of a pause.
  if (!backlog_.injectors().empty() && !backlog_.has_keys() && phase_ != Phase::halted &&
      !backlog_.waits_for_bytes() && !is_pausing()) {
    waiting += backlog_.injectors().size() / (batcher_ ? batcher_->size() : 1);
    if (sequencer_) waiting = std::min(waiting, sequencer_->room());
  }
  const std::size_t allowed = std::min(workers_.staying(), limit());
  return {queue, ready, waiting, allowed - std::min(allowed, workers_.active())};
}

/// Whether it is the handlers' waiting that sets the pace, and not the loop or the next stage.
bool StageCore::handlers_limit_flow() const noexcept {
  return workers_.suspended() > 0 && workers_.blocked() == 0 && !lately_held_up_;
}

Facts StageCore::facts_of(const Demand& demand) const noexcept {
  Facts facts = handlers_limit_flow() ? fact::handlers_wait : 0;
  if (demand.waiting <= demand.available) {
    facts |= fact::no_backlog;
  } else {
    facts |= fact::backlog;
    if (handlers_limit_flow()) facts |= fact::short_of_workers;
    if (backlog_.room() == 0 || backlog_.waits_for_bytes()) facts |= fact::full;
    if (workers_.staying() == 0) facts |= fact::unstaffed;
  }
  if (demand.queue.size > 0) facts |= fact::has_items;
  if (demand.ready == 0 && workers_.active() == 0 && backlog_.retries().empty() &&
      (demand.queue.size == 0 || !hold_off_.holds())) {
    facts |= fact::idle;
  }
  if (demand.ready > 0 && permits_ == 0) facts |= fact::out_of_permits;
  if (samples_.ready()) facts |= fact::samples_ready;
  return facts;
}

/// How much of the ready work the workers that are on their way will take.
std::size_t StageCore::spoken_for() const noexcept {
  // A second worker is worth waking only for a whole burst, which keeps small work on one loop.
  // So is a second thread: if the first finds more than it can take, it wakes the next itself.
  const bool one_is_enough = takes_bursts_ || (on_threads() && !batcher_);
  return workers_.count(WorkerState::coming) * (one_is_enough ? meter_.stride() : 1);
}

bool StageCore::can_wake_worker() const noexcept {
  const std::size_t coming = workers_.count(WorkerState::coming);
  if (workers_.count(WorkerState::idle) == 0 || workers_.active() + coming >= limit()) return false;
  return coming < most_woken_for_quick_work || !meter_.is_quicker_than(quick_work);
}

void StageCore::count_fast_path() noexcept {
  const std::size_t pushed =
      std::exchange(fast_pushes_allowed_, stage_.fast_pushes_) - stage_.fast_pushes_;
  backlog_.count_pushes(pushed);
  quiet_arrivals_ -= pushed;
  if (weighs_) {
    backlog_.add_bytes(std::exchange(fast_bytes_allowed_, stage_.fast_bytes_) - stage_.fast_bytes_);
  }
  if (fast_takes_allowed_ == stage_.fast_takes_) return;
  const std::size_t taken =
      std::exchange(fast_takes_allowed_, stage_.fast_takes_) - stage_.fast_takes_;
  totals_.done += taken;
  samples_.skip(taken);
}

Urgency StageCore::urgency_after(By by) const noexcept {
  // A smaller queue could fill, or run dry, while the task that is to prevent that is kept waiting.
  const bool can_wait = by == By::coroutine_worker && backlog_.capacity() >= longest_slice;
  return can_wait ? Urgency::after_slice : Urgency::at_once;
}

[[gnu::flatten]] void StageCore::settle(By by) noexcept {
  // Before injectors fill the gap, which would hide that a batch has left.
  if (batcher_) track_batch();
  if (!backlog_.injectors().empty()) {
    backlog_.admit_while_there_is_room(urgency_after(by));
    if (batcher_) track_batch();
  }
  const Demand present = demand();
  while (present.ready > spoken_for() && can_wake_worker()) {
    // A handler that computes for long would keep this loop from bringing the next item, and so
    // the other loops would never get one.
    const bool heavy = !handler_.is_coroutine && meter_.last_cost() >= worth_another_loop;
    workers_.wake_one(heavy ? Workers::Place::another_loop : Workers::Place::this_loop,
                      urgency_after(by));
  }
  tell_supervisor(present, by == By::supervisor);
  allow_quiet_arrivals(count_quiet_arrivals(present));
  if (takes_fast_) stage_.fast_takes_ = fast_takes_allowed_ = allowed_fast_takes();
}

void StageCore::settle_arrival(By by) noexcept {
  if (quiet_arrivals_ == 0) return settle(by);
  // It is no news, or it would not be quiet.
  backlog_.forget_arrival();
  allow_quiet_arrivals(quiet_arrivals_ - 1);
}

void StageCore::allow_quiet_arrivals(std::size_t count) noexcept {
  quiet_arrivals_ = count;
  count = std::min(count, backlog_.plain_pushes());
  if (weighs_) {
    // The fast path weighs only as the item's type says. Near a bound it leaves that to the core,
    // since an item that does not fit would be weighed twice.
    const std::size_t bytes = backlog_.bytes();
    if (weigher_ || !handler_.weights_vary || bytes > options_.max_bytes / 2) count = 0;
    stage_.fast_bytes_ = fast_bytes_allowed_ =
        options_.max_bytes - (bytes - backlog_.queued_bytes());
  }
  stage_.fast_pushes_ = fast_pushes_allowed_ = count;
}

void StageCore::track_batch() noexcept {
  if (home_ != nullptr && batcher_->track(backlog_.counts().ready)) news_.seen |= fact::batch_begun;
}

[[gnu::flatten]] void StageCore::tell_supervisor(const Demand& demand,
                                                 bool by_supervisor) noexcept {
  Facts facts = facts_of(demand);
  if (backlog_.had_arrival() && (facts & fact::backlog) != 0) {
    facts |= fact::arrival_in_backlog;
    news_.peak_demand = std::max(news_.peak_demand, workers_.active() + demand.waiting);
  }
  if (!by_supervisor) {
    facts |= fact::change;
    if ((facts & fact::idle) != 0) facts |= fact::change_to_idle;
    if (!dependents_.empty()) facts |= fact::change_while_awaited;
  }
  news_.seen |= facts & (news_.watch | fact::events);
  if ((news_.seen & news_.watch) != 0 && !std::exchange(news_.woken, true)) news_.wake->set();
}

/// How many arrivals would wake no worker, and make no fact true that the supervisor watches for.
std::size_t StageCore::count_quiet_arrivals(const Demand& demand) const noexcept {
  const bool any_is_news = (news_.watch & (fact::change | fact::has_items)) != 0;
  if (phase_ != Phase::running || permits_ || any_is_news || sealed_ || is_pausing() ||
      !backlog_.injectors().empty()) {
    return 0;
  }
  std::size_t allowed = backlog_.room();
  if (batcher_) {
    const bool only_counts = !backlog_.has_keys() && batcher_->bytes() == SIZE_MAX;
    return only_counts ? std::min(allowed, batcher_->uneventful_pushes(demand.queue.size)) : 0;
  }
  // Items beyond the window of an ordered stage are no work yet.
  const bool add_work = !sequencer_ || demand.ready < sequencer_->room();
  if (add_work && can_wake_worker()) allowed = std::min(allowed, spoken_for() - demand.ready);

  Facts of_a_backlog = fact::backlog | fact::arrival_in_backlog;
  if (handlers_limit_flow()) of_a_backlog |= fact::short_of_workers;
  if (workers_.staying() == 0) of_a_backlog |= fact::unstaffed;
  if ((news_.watch & of_a_backlog) == 0) return allowed;
  if (demand.waiting <= demand.available) {
    return add_work ? std::min(allowed, demand.available - demand.waiting) : allowed;
  }
  return (news_.watch & fact::arrival_in_backlog) != 0 ? 0 : allowed;
}

/// It counts items that have yet to arrive, since a stage that keeps up has hardly any queued.
std::size_t StageCore::allowed_fast_takes() const noexcept {
  const bool uneventful = phase_ == Phase::running && backlog_.injectors().empty() &&
                          workers_.retiring() == 0 && workers_.active() <= limit() && !permits_ &&
                          (news_.watch & fact::change) == 0;
  if (!uneventful || is_pausing()) return 0;
  const bool sampled = samples_.enabled() && workers_.suspended() > 0;
  return sampled ? samples_.skippable() : SIZE_MAX;
}

}  // namespace leat::detail
