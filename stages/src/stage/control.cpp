// A stage as its supervisor sees it.

#include <utility>

#include <leat/runtime/loops.hpp>

#include "stage/core.hpp"
#include "stage/wait_detector.hpp"

namespace leat::detail {

void StageCore::check_unsupervised() const {
  if (supervisor_ != nullptr) error(Errc::misuse, "it already has a supervisor").raise();
  if (phase_ == Phase::closed) backlog_.closed_error().raise();
}

void StageCore::open(Event& wake_supervisor) {
  const Locked locked(*this, By::supervisor);
  if (options_.runs_on == RunsOn::all_loops) {
    for (std::size_t index = 0; index < loop_count(); ++index) {
      workers_.add_loop(loop_at(*this_thread.home, index));
    }
  } else {
    workers_.add_loop(*this_thread.home);
  }
  news_.wake = &wake_supervisor;
  meter_.start(now());
  backlog_.stamp_one_in(meter_.stride());
  home_ = this_thread.home;
  phase_ = Phase::running;
}

Snapshot StageCore::snapshot(std::vector<Sample>& samples) noexcept {
  const Locked locked(*this, By::supervisor);
  // A pause that has begun is remembered until `end_pauses` has seen it.
  const Demand present = demand();
  samples_.exchange(samples);
  news_.watch = 0;
  news_.woken = false;
  return {
      .facts = facts_of(present),
      .seen = std::exchange(news_.seen, news_.seen & fact::pause_begun),
      .waiting = present.waiting,
      .peak_demand = std::exchange(news_.peak_demand, 0),
      .workers = workers_.size(),
      .retiring = workers_.retiring(),
      .starting = workers_.count(WorkerRecord::State::starting),
      .active = workers_.active(),
      .in_flight = in_flight(),
      .permits = permits_.value_or(0),
      .computing = computing_,
      .accepted = backlog_.accepted(),
      .finished = totals_.done + totals_.failed + totals_.dropped + backlog_.dropped(),
      .start_error = std::exchange(news_.start_error, {}),
  };
}

void StageCore::apply(const Decision& decision) noexcept {
  const Locked locked(*this, By::supervisor);
  limit_ = decision.limit;
  is_flooded_ = decision.is_flooded;
  const auto more = decision.more_permits;
  permits_ = more ? std::optional(permits_.value_or(0) + *more) : std::nullopt;
  workers_.keep(decision.workers);
  samples_.set_wanted(decision.samples_wanted);
  samples_.answer_failures();
  if (phase_ != Phase::closed) news_.watch = decision.watch;
}

WorkerRecord& StageCore::add_worker() {
  std::list<WorkerRecord> fresh;
  fresh.emplace_back(*this, handler_.make_worker(stage_)).name = title_;
  const Locked locked(*this, By::supervisor);
  return workers_.add(fresh);
}

std::size_t StageCore::scan() noexcept {
  const Locked locked(*this, By::supervisor);
  // The handlers may since have come to wait for something else, such as later items.
  if (workers_.blocked() == 0) lately_held_up_ = false;
  if (!std::exchange(computing_is_fresh_, false)) computing_ = 0;
  return workers_.take_peak();
}

bool StageCore::waits_only_for_tasks() noexcept {
  const Locked locked(*this, By::supervisor);
  // There is no telling what a thread waits for.
  if (on_threads()) return true;
  return std::ranges::all_of(workers_.all(), [](const WorkerRecord& worker) {
    return !worker.suspended_ || &worker.home() != this_thread.home ||
           !waits_for_the_outside(*worker.fiber);
  });
}

TimePoint StageCore::flush_batch(TimePoint time) noexcept {
  const Locked locked(*this, By::supervisor);
  if (!batcher_) return TimePoint::max();
  // Items that were queued before the stage ran have not been seen yet.
  track_batch();
  return batcher_->flush_if_due(time);
}

std::optional<TimePoint> StageCore::oldest() noexcept {
  const Locked locked(*this, By::supervisor);
  return backlog_.oldest();
}

std::size_t StageCore::evict(Worker& carrier, std::optional<TimePoint> time) noexcept {
  const Locked locked(*this, By::supervisor);
  const auto dropped_before = backlog_.dropped();
  if (time) backlog_.shed_calls(*time);
  const std::size_t count = backlog_.evict(carrier, time);
  // Those items may have been all that kept a cycle of calls from counting as stuck.
  if (backlog_.dropped() > dropped_before && !dependents_.empty()) {
    news_.seen |= fact::change_while_awaited;
  }
  return count;
}

std::list<WorkerRecord> StageCore::finish() noexcept {
  if (sequencer_) {
    const Locked locked(*this, By::supervisor);
    backlog_.retries().for_each_ticket([this](std::uint64_t ticket) { sequencer_->skip(ticket); });
  }
  while (sequencer_) {
    // First, so that the outputs are destroyed once the lock has been released.
    std::shared_ptr<void> outputs;
    const Locked locked(*this, By::supervisor);
    const std::optional<Sequencer::Counts> left = sequencer_->claim(outputs);
    if (!left) break;
    account_for(*left);
    sequencer_->close();
  }
  const Locked locked(*this, By::supervisor);
  if (std::exchange(home_, nullptr) != nullptr) meter_.stop(now());
  return std::move(workers_.all());
}

bool StageCore::Locked::is_idle() const noexcept {
  return (core_.facts_of(core_.demand()) & fact::idle) != 0;
}

bool StageCore::Locked::is_drained() const noexcept {
  return core_.backlog_.counts().size == 0 && active() == 0 && core_.backlog_.retries().empty();
}

void StageCore::Locked::close() noexcept {
  core_.phase_ = Phase::closed;
  core_.news_.watch = 0;
  core_.backlog_.close();
  core_.closed_.set();
  while (core_.workers_.count(WorkerRecord::State::idle) > 0) {
    core_.workers_.wake_one(Workers::Place::this_loop);
  }
}

bool StageCore::Locked::could_start_more() const noexcept {
  const bool has_work =
      core_.backlog_.counts().ready > 0 && (!core_.sequencer_ || core_.sequencer_->room() > 0);
  return (has_work || core_.backlog_.retries().has_unclaimed()) &&
         active() < core_.options_.max_workers;
}

std::optional<std::size_t> StageCore::Locked::excess() const noexcept {
  const Backlog& backlog = core_.backlog_;
  return backlog.holds_back_injectors() ? std::optional(backlog.excess()) : std::nullopt;
}

void StageCore::Locked::admit_over_capacity(StageRequest& request) noexcept {
  // A cycle's queues stay full however it is staffed, so this wait is no reason not to grow.
  request.from->in_cycle_ = !request.is_call;
  request.from->stage().lately_held_up_ = false;
  core_.backlog_.allow_overflow(request.from->stage());
  core_.backlog_.admit(request);
}

}  // namespace leat::detail
