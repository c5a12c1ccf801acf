#include "supervisor/governor.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include <leat/runtime/log.hpp>
#include <leat/runtime/loops.hpp>

#include "stage/calls.hpp"
#include "stage/dispatch.hpp"
#include "stage/intake.hpp"
#include "stage/settle.hpp"

namespace leat::detail {
namespace {

CallRequest& oldest_call(StageState& stage) noexcept {
  return static_cast<CallRequest&>(stage.queued_calls.front());
}

}  // namespace

Governor::Governor(StageState& stage, const SupervisorOptions& options)
    : stage_(stage),
      rule_(stage.options.tuning, options.quiet_scans),
      shedder_(stage.options.shed_after),
      evicted_(stage.recipe->make_load()) {}

void Governor::start(Event& bell, TimePoint time) {
  const Guard guard(stage_.port.lock);
  const auto add_post = [&](Home& loop) {
    stage_.crew.add_post(loop, stage_.port.lock, stage_.waits_for_item);
  };
  if (stage_.options.runs_on == RunsOn::all_loops) {
    for (std::size_t index = 0; index < loop_count(); ++index) {
      add_post(loop_at(*this_thread.home, index));
    }
    stage_.fewest_workers =
        std::clamp(loop_count(), stage_.options.min_workers, stage_.options.max_workers);
  } else {
    add_post(*this_thread.home);
  }
  stage_.notices.bell = &bell;
  stage_.meter.start(time);
  stage_.running = true;
}

void Governor::begin_round() noexcept {
  const Guard guard(stage_.port.lock);
  stage_.notices.rung = false;
}

void Governor::tend(TimePoint time, bool flush_now) {
  if (!stage_.sheds() && !stage_.recipe->batched) return;
  next_tending_ = TimePoint::max();
  // Shedding makes room for waiting injectors, whose items may be too old already.
  while (stage_.sheds() && shed(time)) drop(*evicted_);
  const Guard guard(stage_.port.lock);
  if (stage_.batching) tend_batch(time, flush_now);
}

void Governor::tend_batch(TimePoint time, bool flush_now) noexcept {
  settle_quietly(stage_);
  stage_.notices.new_batch = false;
  Batching& batching = *stage_.batching;
  if (!batching.since || batching.flush) return;
  const TimePoint due = Delay(batching.options.linger).after(*batching.since);
  if (flush_now || due <= time) {
    batching.flush = true;
    settle_quietly(stage_);
  } else {
    next_tending_ = std::min(next_tending_, due);
  }
}

bool Governor::shed(TimePoint time) {
  const Guard guard(stage_.port.lock);
  const TimePoint too_old = time - stage_.options.shed_after - Duration(1);
  if (shedder_.should_shed(time, oldest())) {
    while (!stage_.queued_calls.empty() && *oldest_call(stage_).since <= too_old) {
      drop_call(stage_, oldest_call(stage_), stage_.overloaded_error);
    }
    evict(too_old);
    settle_quietly(stage_);
    return true;
  }

  // While items flow it keeps looking, which is cheaper than being told of each one.
  const std::uint64_t accepted = stage_.accepted(stage_.backlog->counts());
  const bool flowing = std::exchange(accepted_at_last_look_, accepted) != accepted;
  const std::optional<TimePoint> first = oldest();
  stage_.notices.watches_waits = first || flowing;
  if (first || flowing) next_tending_ = shedder_.next_look(time, first.value_or(time));
  return false;
}

std::optional<TimePoint> Governor::oldest() const noexcept {
  const std::optional<TimePoint> item = stage_.backlog->oldest();
  if (stage_.queued_calls.empty()) return item;
  return std::min(*oldest_call(stage_).since, item.value_or(TimePoint::max()));
}

std::size_t Governor::evict(std::optional<TimePoint> time) {
  const std::size_t before = stage_.backlog->counts().size;
  stage_.backlog->evict(*evicted_, time);
  const std::size_t count = before - stage_.backlog->counts().size;
  stage_.totals.dropped += count;
  unmovable_drops_ += count - evicted_->remaining();
  return count;
}

void Governor::retire_above_ceiling() {
  std::size_t workers = 0;
  std::size_t allowed = 0;
  {
    const Guard guard(stage_.port.lock);
    workers = stage_.crew.staying();
    allowed = std::max(stage_.limit, stage_.fewest_workers);
    if (workers <= allowed) return;
    stage_.crew.retire(workers - allowed);
    settle_quietly(stage_);
  }
  log_change(workers, allowed, "they are above the ceiling");
}

void Governor::grow(Scope& scope) {
  // A thread, or whatever a factory opens, is too dear to give up at every trial of the ceiling.
  if (!stage_.on_threads() && !stage_.recipe->has_factory) retire_above_ceiling();

  std::size_t workers = 0;
  std::size_t wanted = 0;
  std::size_t waiting = 0;
  bool report_clog = false;
  {
    const Guard guard(stage_.port.lock);
    const Demand demand = settle_quietly(stage_);
    workers = stage_.crew.staying();
    const std::size_t for_clog = std::exchange(stage_.notices.workers_for_clog, 0);
    waiting = std::max(demand.waiting, for_clog - std::min(for_clog, workers));
    wanted = std::max({workers + demand.workers_wanted, for_clog, stage_.fewest_workers}) - workers;
    wanted -= stage_.crew.reprieve(wanted);
    // A worker that is stopped leaves its load there, at a point where nothing may fail.
    stage_.leftovers.reserve(stage_.leftovers.size() + stage_.crew.size() + wanted);
    report_clog = (demand.clogged || for_clog > 0) &&
                  !std::exchange(stage_.notices.clog_reported, demand.exceeds_workers());
  }
  if (wanted > 0) {
    log_change(workers, workers + wanted,
               workers < stage_.fewest_workers ? "its minimum"
                                               : fmt::format("clogged, with {} waiting", waiting));
  }
  for (; wanted > 0; --wanted) {
    auto worker = std::make_unique<Worker>(stage_);
    const std::size_t loop = stage_.crew.posts() > 1 ? worker->post : loop_index();
    scope.spawn_on(loop, run_worker, std::move(worker));
  }
  if (report_clog && stage_.on_clogged) stage_.on_clogged();
}

void Governor::scan() {
  retire_above_ceiling();
  std::size_t workers = 0;
  std::size_t unused = 0;
  {
    const Guard guard(stage_.port.lock);
    Crew& crew = stage_.crew;
    if (std::exchange(stage_.notices.clog_since_scan, false)) rule_.clog();
    // The handlers may since have come to wait for something else, such as later items.
    if (crew.blocked == 0) crew.recently_blocked = false;
    workers = crew.staying();
    unused = rule_.scan(workers, stage_.fewest_workers, crew.take_peak());
    crew.retire(unused);
    settle_quietly(stage_);
  }
  if (unused > 0) log_change(workers, workers - unused, "no clog for several scans");
  log_unseen_drops();
}

void Governor::close_locked() noexcept {
  stage_.closed = true;
  while (!stage_.injectors.empty())
    turn_away(stage_, stage_.injectors.front(), stage_.closed_error);
  while (!stage_.queued_calls.empty()) drop_call(stage_, oldest_call(stage_), stage_.closed_error);
  stage_.crew.wake_all();
  settle_quietly(stage_);
}

void Governor::finish() noexcept {
  // An on_drop that threw has left the rest of what was shed.
  drop_all(*evicted_);
  std::vector<std::unique_ptr<Load>> leftovers;
  {
    const Guard guard(stage_.port.lock);
    if (stage_.running) stage_.meter.stop(now());
    stage_.running = false;
    stage_.notices.bell = nullptr;
    stage_.watch.reset();
    while (Parcel* parcel = stage_.sequencer ? stage_.sequencer->claim() : nullptr) {
      account_for(stage_, *parcel);
      stage_.sequencer->close();
    }
    leftovers.swap(stage_.leftovers);
  }
  for (const auto& load : leftovers) drop_all(*load);
  // Short of memory, this takes several rounds.
  const auto evict_more = [this] {
    const Guard guard(stage_.port.lock);
    return evict(std::nullopt) > 0;
  };
  while (evict_more()) drop_all(*evicted_);
  log_unseen_drops();
}

void Governor::drop(Load& load) {
  const std::size_t count = load.remaining();
  if (count > 0 && !load.drop()) unseen_drops_ += count;
}

void Governor::drop_all(Load& load) noexcept {
  while (load.remaining() > 0) {
    try {
      drop(load);
    } catch (...) {
      log::error("{}: on_drop failed: {}", stage_.title, Error(std::current_exception()).message());
    }
  }
}

void Governor::log_change(std::size_t from, std::size_t to, std::string_view reason) const {
  log::debug("{}: from {} to {} workers: {}", stage_.title, from, to, reason);
}

void Governor::log_unseen_drops() noexcept {
  if (unmovable_drops_ > 0) {
    log::error("{} destroyed {} dropped item(s) whose move constructor threw", stage_.title,
               std::exchange(unmovable_drops_, 0));
  }
  if (unseen_drops_ == 0) return;
  log::warning("{} dropped {} queued item(s), and has no on_drop to give them to", stage_.title,
               std::exchange(unseen_drops_, 0));
}

}  // namespace leat::detail
