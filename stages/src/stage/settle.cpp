#include "stage/settle.hpp"

#include <algorithm>
#include <utility>

#include "stage/intake.hpp"

namespace leat::detail {
namespace {

using State = Worker::State;

/// Several times what it costs to wake another loop.
constexpr Duration worth_another_loop = std::chrono::microseconds(15);

/// How many of the ready loads the workers that are on their way will take.
std::size_t spoken_for(const StageState& stage) noexcept {
  // A second worker is worth waking only for a whole burst, which keeps small work on one loop.
  // So is a second thread: if the first finds more than it can take, it wakes the next itself.
  const bool one_is_enough = stage.takes_bursts() || (stage.on_threads() && !stage.batching);
  return stage.crew.count(State::coming) * (one_is_enough ? stage.meter.stride() : 1);
}

bool can_wake_worker(const StageState& stage) noexcept {
  const Crew& crew = stage.crew;
  return crew.count(State::idle) > 0 && crew.active() + crew.count(State::coming) < stage.limit;
}

/// A handler that computes for long would keep this loop from bringing the next item, and so the
/// other loops would never get one.
Crew::Place best_place(const StageState& stage) noexcept {
  const bool heavy = !stage.recipe->waits && stage.meter.last_cost() >= worth_another_loop;
  return heavy ? Crew::Place::elsewhere : Crew::Place::here;
}

void track_batch(StageState& stage) noexcept {
  Batching& batching = *stage.batching;
  const std::size_t ready = stage.backlog->counts().ready;
  const std::size_t full = ready / batching.options.size;
  const bool filling = ready % batching.options.size > 0;
  if (std::exchange(batching.full, full) < full || !filling) {
    batching.since.reset();
    batching.flush = false;
  }
  if (filling && !batching.since && stage.running) {
    batching.since = now();
    stage.notices.new_batch = true;
  }
}

std::size_t count_easy_pushes(const StageState& stage, const Demand& demand) noexcept {
  const Notices& notices = stage.notices;
  if (!stage.running || stage.closed || stage.keyed || stage.sheds() || notices.dormant) return 0;

  const std::uint64_t accepted = stage.accepted(demand.counts);
  std::size_t easy = std::min(stage.room(demand.counts),
                              stage.next_sample - std::min(stage.next_sample, accepted));
  if (stage.batching) {
    // Only the first and the last item of a batch change anything.
    const std::size_t filled = demand.counts.size % stage.batching->options.size;
    return filled == 0 ? 0 : std::min(easy, stage.batching->options.size - filled - 1);
  }
  if (can_wake_worker(stage)) easy = std::min(easy, spoken_for(stage) - demand.ready);
  if (demand.may_grow || stage.crew.staying() == 0) {
    if (!demand.exceeds_workers()) return std::min(easy, demand.available - demand.waiting);
    if (!notices.clog_since_scan || !demand.at_ceiling) return 0;
  }
  return easy;
}

std::size_t count_easy_takes(const StageState& stage, const Demand& demand) noexcept {
  const Crew& crew = stage.crew;
  const bool plain = !stage.closed && !stage.halted && !stage.watch && stage.injectors.empty() &&
                     crew.staying() == crew.size() && crew.active() <= stage.limit;
  return plain ? demand.counts.plain_run : 0;
}

/// Whether the ceiling must take a reading, or be shared out again.
bool ceiling_needs_attention(StageState& stage, const Demand& demand) noexcept {
  Notices& notices = stage.notices;
  const bool was_at_ceiling = std::exchange(notices.was_at_ceiling, demand.at_ceiling);
  if (notices.shares_ceiling && demand.at_ceiling && !was_at_ceiling) return true;
  if (stage.watch) return stage.completions() >= stage.watch->completions_due;
  return notices.has_ceiling && demand.at_ceiling;
}

/// Whether something has begun for which the supervisor has set no timer: a batch that lingers, a
/// wait that may end in shedding, or anything at all after a long stillness.
bool needs_timer(const StageState& stage, const Demand& demand) noexcept {
  const Notices& notices = stage.notices;
  const bool unwatched_wait = stage.sheds() && !notices.watches_waits && demand.counts.size > 0;
  return notices.new_batch || unwatched_wait || notices.dormant;
}

bool needs_supervisor(StageState& stage, const Demand& demand) noexcept {
  if (ceiling_needs_attention(stage, demand) || needs_timer(stage, demand)) return true;
  const bool new_clog = demand.clogged && !stage.notices.clog_reported && stage.on_clogged;
  const bool drained = stage.notices.draining && !demand.working;
  return demand.workers_wanted > 0 || new_clog || drained || stage.may_wait_in_cycle();
}

}  // namespace

void track_busy_time(StageState& stage) noexcept {
  Watch& watch = *stage.watch;
  const TimePoint time = now();
  const std::chrono::duration<double> elapsed = time - std::exchange(watch.last_change, time);
  stage.busy_seconds +=
      elapsed.count() * static_cast<double>(std::exchange(watch.busy, stage.crew.busy()));
}

Demand settle_quietly(StageState& stage) noexcept {
  // Before injectors fill the gap, which would hide that a batch has left.
  if (stage.batching) track_batch(stage);
  if (!stage.injectors.empty()) {
    admit_injectors(stage);
    if (stage.batching) track_batch(stage);
  }
  const Demand demand(stage);
  while (demand.ready > spoken_for(stage) && can_wake_worker(stage)) {
    stage.crew.wake_one(best_place(stage));
  }

  if (stage.watch && stage.watch->busy != stage.crew.busy()) track_busy_time(stage);
  if (!demand.exceeds_workers()) stage.notices.clog_reported = false;
  // To the classic rule a clog is an event, which only an arriving item makes: see intake.cpp.
  if (stage.options.tuning == Tuning::guarded && demand.may_grow && demand.exceeds_workers()) {
    stage.notices.clog_since_scan = true;
  }
  stage.port.easy_pushes = count_easy_pushes(stage, demand);
  stage.port.easy_takes = count_easy_takes(stage, demand);
  return demand;
}

void settle(StageState& stage) noexcept {
  const Demand demand = settle_quietly(stage);
  Notices& notices = stage.notices;
  if (notices.bell != nullptr && !notices.rung && needs_supervisor(stage, demand)) {
    notices.rung = true;
    notices.bell->set();
  }
}

}  // namespace leat::detail
