#include "supervisor/supervision.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/timeout.hpp>

#include "stage/settle.hpp"
#include "supervisor/cycles.hpp"

namespace leat::detail {
namespace {

/// With no change for this many scans after the quiet ones, scanning stops until there is one. An
/// idle program then has no timer, and a stuck one is a deadlock that `simulate` can see.
constexpr std::size_t still_scans_before_dormant = 4;

std::deque<Guard> lock_all(const std::vector<StageState*>& stages) {
  std::deque<Guard> guards;
  for (StageState* stage : stages) guards.emplace_back(stage->port.lock);
  return guards;
}

/// Needs the lock.
bool is_drained(const StageState* stage) noexcept {
  return stage->backlog->counts().size == 0 && stage->crew.active() == 0;
}

bool is_tuned(const StageState& stage) noexcept {
  return stage.options.tuning == Tuning::guarded &&
         stage.fewest_workers < stage.options.max_workers;
}

}  // namespace

Task<> Supervision::run(Task<> body) {
  if (phase_ != Phase::waiting) {
    fail(Errc::misuse, "a supervisor runs once: make new stages and a new one to run again");
  }
  const OnExit finished([this] { finish(); });
  start();
  co_await with_scope([&](Scope& scope) { return supervise(scope, std::move(body)); });
  if (body_error_) std::exchange(body_error_, {}).raise();
}

void Supervision::start() {
  phase_ = Phase::running;
  home_ = this_thread.home;
  const TimePoint time = now();
  next_scan_ = Delay(options_.scan_interval).after(time);
  for (Governor& governor : governors_) governor.start(bell_, time);
  for (const auto& stages : shared_ceilings_) ceilings_.emplace_back(stages);
  for (StageState* stage : stages_) add_ceiling_for(*stage);
}

void Supervision::add_ceiling_for(StageState& stage) {
  if (is_tuned(stage) && !stage.notices.has_ceiling) ceilings_.emplace_back(std::vector{&stage});
}

Task<> Supervision::supervise(Scope& scope, Task<> body) {
  // Before the scope joins, since a task that is shielded or on a thread may wait for a stage.
  const OnExit stopped([this] { stop(); });
  TimePoint next_round = make_round(scope);
  scope.spawn(&Supervision::run_body, this, std::move(body));
  while (true) {
    const Timed<> rung = co_await timeout(next_round, bell_.wait());
    bell_.reset();
    if (!rung.timed_out() && dormant_) set_dormant(false);
    next_round = make_round(scope);
    if (phase_ == Phase::draining && close_if_drained()) co_return;
  }
}

Task<> Supervision::run_body(Task<> body) {
  const Result<> outcome = co_await attempt(std::move(body));
  body_error_ = outcome.failure();
  phase_ = Phase::draining;
  for (StageState* stage : stages_) {
    const Guard guard(stage->port.lock);
    stage->notices.draining = true;
  }
  bell_.set();
}

// The order matters: each step may call for workers, which the last one adds.
TimePoint Supervision::make_round(Scope& scope) {
  const TimePoint time = now();
  const bool scan_due = !dormant_ && time >= next_scan_;
  // All of them first, since what is decided for one stage may rest on a look at another.
  for (Governor& governor : governors_) governor.begin_round();
  for (Governor& governor : governors_) {
    const StageState& stage = governor.stage();
    // A scan flushes even a batch that is still fed, whose feeders may be waiting for it.
    const bool flush =
        phase_ == Phase::draining && stage.recipe->batched && (scan_due || !is_fed(stage));
    governor.tend(time, flush);
  }
  attend_to_cycles();
  if (scan_due) scan(time);
  for (CeilingControl& ceiling : ceilings_) ceiling.attend(time);
  for (Governor& governor : governors_) governor.grow(scope);

  TimePoint next = dormant_ ? TimePoint::max() : next_scan_;
  for (const Governor& governor : governors_) next = std::min(next, governor.next_tending());
  for (const CeilingControl& ceiling : ceilings_) {
    if (!dormant_) next = std::min(next, ceiling.next_reading());
  }
  return next;
}

void Supervision::scan(TimePoint time) {
  for (CeilingControl& ceiling : ceilings_) ceiling.scan(time);
  for (Governor& governor : governors_) governor.scan();
  next_scan_ = scan_after(time);

  std::uint64_t activity = 0;
  for (const StageState* stage : stages_) {
    const StageStats stats = stage->port.stats();
    for (const std::uint64_t count : {stats.accepted, stats.done + stats.failed + stats.dropped,
                                      std::uint64_t{stats.workers}, std::uint64_t{stats.ceiling}}) {
      activity = 1'000'003 * activity + count;
    }
  }
  still_scans_ = std::exchange(activity_, activity) == activity ? still_scans_ + 1 : 0;
  if (still_scans_ > still_scans_before_dormant &&
      still_scans_ - still_scans_before_dormant > options_.quiet_scans) {
    set_dormant(true);
  }
}

// Scans keep to their beat, however many were left out.
TimePoint Supervision::scan_after(TimePoint time) const noexcept {
  if (time < next_scan_) return next_scan_;
  const Duration into_interval = (time - next_scan_) % options_.scan_interval;
  return Delay(options_.scan_interval - into_interval).after(time);
}

void Supervision::set_dormant(bool dormant) noexcept {
  dormant_ = dormant;
  still_scans_ = 0;
  next_scan_ = scan_after(now());
  for (StageState* stage : stages_) {
    const Guard guard(stage->port.lock);
    stage->notices.dormant = dormant;
    settle_quietly(*stage);
  }
}

void Supervision::attend_to_cycles() {
  const bool needed = std::any_of(stages_.begin(), stages_.end(), [](const StageState* stage) {
    const Guard guard(stage->port.lock);
    return stage->may_wait_in_cycle();
  });
  if (!needed) return;
  const auto guards = lock_all(stages_);
  mark_cycles(stages_);
  break_cycles(stages_);
}

/// Whether a stage that is still working leads to `stage`, so that its batch may yet fill.
bool Supervision::is_fed(const StageState& stage) const noexcept {
  for (const StageState* source : stages_) {
    const StageState* reached = source;
    for (std::size_t hops = 0; hops < stages_.size() && reached->next != nullptr; ++hops) {
      reached = &reached->next->state();
      if (reached != &stage) continue;
      const Guard guard(source->port.lock);
      if (Demand(*source).working) return true;
      break;
    }
  }
  return false;
}

bool Supervision::close_if_drained() {
  for (const StageState* stage : stages_) {
    const Guard guard(stage->port.lock);
    if (!is_drained(stage)) return false;
  }
  // An item may have gone from a stage that was looked at later to one that was looked at before.
  const auto guards = lock_all(stages_);
  if (!std::all_of(stages_.begin(), stages_.end(), is_drained)) return false;
  for (Governor& governor : governors_) governor.close_locked();
  phase_ = Phase::ended;
  return true;
}

void Supervision::stop() noexcept {
  if (std::exchange(phase_, Phase::ended) == Phase::ended) return;
  // Relaxed is enough: whoever is refused by a closed stage has taken its lock since.
  for (StageState* stage : stages_) stage->stopping.store(true, std::memory_order_relaxed);
  for (Governor& governor : governors_) {
    const Guard guard(governor.stage().port.lock);
    governor.close_locked();
  }
}

void Supervision::finish() noexcept {
  stop();
  for (Governor& governor : governors_) governor.finish();
  ceilings_.clear();
  home_ = nullptr;
  if (body_error_) {
    log::error("a supervisor was stopped after its body had failed: {}",
               std::exchange(body_error_, {}).message());
  }
}

}  // namespace leat::detail
