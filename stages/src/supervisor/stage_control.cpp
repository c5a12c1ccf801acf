#include "supervisor/stage_control.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <utility>

#include <leat/runtime/core_count.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/simulate.hpp>

#include "stage/worker_task.hpp"

namespace leat::detail {
namespace {

/// So few handlers cannot use up a process's descriptors.
constexpr std::size_t harmless_workers = 4;

/// Of those that are ready to compute. More than one, so that a core is not left idle by chance.
constexpr double threads_for_each_core = 1.5;

}  // namespace

StageControl::StageControl(StageCore& stage, const SupervisorOptions& options)
    : stage_(stage),
      rule_(stage.options().tuning, options.quiet_scans),
      shedder_(stage.options().shed_after),
      carrier_(stage.handler().make_worker(stage.stage())),
      fewest_(stage.options().min_workers) {}

std::size_t StageControl::most_workers() const noexcept {
  const std::size_t most = stage_.options().max_workers;
  if (snapshot_.computing == 0) return most;
  static const auto cores = static_cast<double>(core_count());
  const double enough = std::ceil(threads_for_each_core * cores / snapshot_.computing);
  return enough < static_cast<double>(most) ? static_cast<std::size_t>(enough) : most;
}

void StageControl::open(Event& wake_supervisor) {
  const StageOptions& options = stage_.options();
  if (options.runs_on == RunsOn::all_loops) {
    fewest_ = std::clamp(loop_count(), options.min_workers, options.max_workers);
  }
  stage_.open(wake_supervisor);
}

void StageControl::look(TimePoint time) {
  next_round_ = stage_.end_pauses(time);
  if (stage_.options().shed_after != Duration::max()) shed(time);
  if (stage_.handler().batched) next_round_ = std::min(next_round_, stage_.flush_batch(time));

  // Each worker may have an end and a start to log before the next round.
  samples_.clear();
  if (stage_.may_wait()) samples_.reserve(std::bit_ceil(6 * snapshot_.workers + 64));
  snapshot_ = stage_.snapshot(samples_);
  workers_ = snapshot_.workers - snapshot_.retiring;
  if (snapshot_.was(fact::worker_not_started)) note_failed_start(snapshot_.start_error, time);
}

void StageControl::shed(TimePoint time) {
  const TimePoint too_old = time - stage_.options().shed_after - Duration(1);
  std::optional<TimePoint> oldest;
  // Shedding makes room for waiting injectors, whose items may be too old already.
  while (shedder_.should_shed(time, oldest = stage_.oldest())) {
    unmovable_drops_ += stage_.evict(*carrier_, too_old) - carrier_->inputs_left();
    drop(*carrier_);
  }
  // While items flow it keeps looking, which is cheaper than being told of each one.
  shed_timer_set_ = oldest || snapshot_.was(fact::change);
  if (!shed_timer_set_) return;
  next_round_ = std::min(next_round_, shedder_.next_look(time, oldest.value_or(time)));
}

void StageControl::scan(std::size_t limit) {
  const std::size_t allowed = std::max(limit, fewest_);
  if (workers_ > allowed) set_workers(allowed, "they are above the ceiling");
  rule_.demand(snapshot_);
  const std::size_t unused = rule_.scan(workers_, fewest_, stage_.scan());
  if (unused > 0) set_workers(workers_ - unused, "no clog for several scans");
  // What came before this scan has been counted.
  snapshot_.seen &= ~rule_.clog();
  log_unseen_drops();
}

TimePoint StageControl::decide(Decision decision, Scope& scope, TimePoint time) {
  consider_one_thread(decision, time);
  std::size_t usable = decision.limit;
  if (decision.more_permits) {
    usable = std::min(usable, snapshot_.active + snapshot_.permits + *decision.more_permits);
  }
  const std::size_t wanted = staff(decision.limit, usable, scope, time);
  decision.workers = workers_;
  watch_descriptors(time);
  // A shortage that cannot be made good would wake the supervisor without end. Whichever limit
  // holds the stage back has said when to try again.
  if (workers_ < wanted) decision.watch &= ~fact::short_of_workers;
  decision.watch |=
      fact::worker_not_started | fact::batch_begun | fact::pause_begun | report_clog();
  if (!rule_.clogged()) decision.watch |= rule_.clog();
  if (workers_ >= wanted && workers_ < usable) {
    decision.watch |= rule_.reason_to_grow() | rule_.clog() | fact::unstaffed;
  }
  if (stage_.options().shed_after != Duration::max() && !shed_timer_set_) {
    decision.watch |= fact::has_items;
  }
  stage_.apply(decision);
  return next_round_;
}

void StageControl::consider_one_thread(Decision& decision, TimePoint time) noexcept {
  const bool is_tuned = stage_.options().tuning == Tuning::guarded && fewest_ <= 1;
  if (!stage_.on_threads() || !is_tuned || is_simulated()) return;
  one_thread_.update(time, snapshot_.finished);
  if (!one_thread_.applies()) return;
  decision.is_flooded = true;
  decision.limit = 1;
  // There is nothing to tune meanwhile, and samples would cost more than the handler does.
  decision.samples_wanted = 0;
  decision.watch &= ~fact::short_of_workers;
  next_round_ = std::min(next_round_, one_thread_.next_update());
}

void StageControl::watch_descriptors(TimePoint time) noexcept {
  if (time >= descriptors_.next_look()) {
    descriptors_.look(snapshot_.active, count_descriptors(), time);
  }
  next_round_ = std::min(next_round_, descriptors_.next_look());
}

/// Brings the workers to the number that the rule calls for, as far as it can, and returns that.
std::size_t StageControl::staff(std::size_t limit, std::size_t usable, Scope& scope,
                                TimePoint time) {
  // A thread, or whatever a factory opens, is too dear to give up at every dip of the ceiling.
  const bool cheap = !stage_.on_threads() && !stage_.handler().has_factory;
  if (cheap && workers_ > std::max(limit, fewest_)) workers_ = std::max(limit, fewest_);

  const std::size_t wanted = std::max(std::min(rule_.demand(snapshot_), usable), fewest_);
  if (wanted <= workers_) return wanted;
  std::size_t allowed = starts_.allow(wanted, snapshot_.workers, snapshot_.starting, time);
  if (allowed < wanted) next_round_ = std::min(next_round_, starts_.next_try());
  if (const std::size_t safe = std::max({harmless_workers, fewest_, snapshot_.workers});
      allowed > safe && stage_.options().tuning == Tuning::guarded && !is_simulated()) {
    const std::size_t fitting =
        descriptors_.allow(allowed, snapshot_.active, count_descriptors(), time);
    allowed = std::max(fitting, safe);
  }
  if (allowed <= workers_) return wanted;

  set_workers(allowed, workers_ < fewest_ ? "its minimum" : "clogged");
  // Those that were to retire stay first.
  for (; snapshot_.workers < workers_; ++snapshot_.workers) {
    try {
      start_worker(stage_, scope);
    } catch (const std::bad_alloc&) {
      if (snapshot_.workers == 0) throw;
      note_failed_start(Error(std::current_exception()), time);
      next_round_ = std::min(next_round_, starts_.next_try());
      workers_ = snapshot_.workers;
      break;
    }
  }
  return wanted;
}

void StageControl::note_failed_start(const Error& error, TimePoint time) {
  starts_.note_failed_start(snapshot_.workers, time);
  // With none left, the worker's own task reports the error.
  if (snapshot_.workers == 0) return;
  const bool first = !std::exchange(failed_start_logged_, true);
  log::write(first ? log::Level::warning : log::Level::debug,
             "{} could not start another worker, and goes on with {}: {}", stage_.title(),
             snapshot_.workers, error.message());
}

/// Calls `on_clogged` if a clog has begun, and returns what to watch for on its behalf.
Facts StageControl::report_clog() {
  if (!stage_.on_clogged()) return 0;
  const Facts clog = rule_.reason_to_grow() | fact::full;
  if (snapshot_.was(fact::no_backlog)) clog_reported_ = false;
  const bool cleared_by_itself = snapshot_.was(rule_.clog() & fact::events);
  if (!clog_reported_ && (snapshot_.is(clog) || cleared_by_itself)) {
    clog_reported_ = true;
    stage_.on_clogged()();
  }
  return clog_reported_ ? fact::no_backlog : clog | rule_.clog();
}

void StageControl::set_workers(std::size_t count, std::string_view reason) {
  log::debug("{}: from {} to {} workers: {} ({} waiting)", stage_.title(), workers_, count, reason,
             snapshot_.waiting);
  workers_ = count;
}

void StageControl::finish() noexcept {
  // An on_drop that threw has left the rest of what was shed.
  drop_all(*carrier_);
  for (const WorkerRecord& stopped : stage_.finish()) drop_all(stopped.worker());
  // Short of memory, this takes several rounds.
  while (const std::size_t count = stage_.evict(*carrier_, std::nullopt)) {
    unmovable_drops_ += count - carrier_->inputs_left();
    drop_all(*carrier_);
  }
  log_unseen_drops();
}

void StageControl::drop(Worker& carrier) {
  const std::size_t count = carrier.inputs_left();
  if (count > 0 && !carrier.drop_inputs()) unseen_drops_ += count;
}

void StageControl::drop_all(Worker& carrier) noexcept {
  while (carrier.inputs_left() > 0) {
    try {
      drop(carrier);
    } catch (...) {
      log::error("{}: on_drop failed: {}", stage_.title(),
                 Error(std::current_exception()).message());
    }
  }
}

void StageControl::log_unseen_drops() noexcept {
  if (unmovable_drops_ > 0) {
    log::error("{} destroyed {} dropped item(s) whose move constructor threw", stage_.title(),
               std::exchange(unmovable_drops_, 0));
  }
  if (unseen_drops_ == 0) return;
  log::warning("{} dropped {} queued item(s), and has no on_drop to give them to", stage_.title(),
               std::exchange(unseen_drops_, 0));
}

}  // namespace leat::detail
