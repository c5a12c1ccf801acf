#include "supervisor/supervision.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/log.hpp>

#include "metrics/progress.hpp"
#include "supervisor/drain_order.hpp"
#include "supervisor/locked_set.hpp"

namespace leat::detail {
namespace {

StageCore::Locked lock(StageCore& stage) noexcept {
  return StageCore::Locked(stage, StageCore::Locked::By::supervisor);
}

}  // namespace

Task<> Supervision::run(Task<> body) {
  if (phase_ != Phase::waiting) {
    fail(Errc::misuse, "a supervisor runs once: make new stages and a new one to run again");
  }
  const OnExit finished([this] { finish(); });
  phase_ = Phase::running;
  home_ = this_thread.home;
  start_ = now();
  co_await with_scope([&](Scope& scope) -> Task<> { co_await supervise(scope, std::move(body)); });
  if (body_error_) std::exchange(body_error_, {}).raise();
}

Task<> Supervision::supervise(Scope& scope, Task<> body) {
  // Before the scope joins, since a task that is shielded or on a thread may wait for a stage.
  const OnExit stopped([this] { stop(); });
  scope_ = &scope;
  std::unordered_set<const StageControl*> sharing;
  for (const auto& stages : shared_ceilings_) {
    start_loop(stages);
    sharing.insert(stages.begin(), stages.end());
  }
  // A callback may add a stage meanwhile, which then starts its own loop.
  auto control = controls_.begin();
  for (std::size_t left = controls_.size(); left > 0; --left, ++control) {
    if (!sharing.contains(&*control)) start_loop({&*control});
  }
  scope.spawn(&Supervision::run_body, this, std::move(body));
  if (options_.progress) {
    scope.spawn(show_progress, [this] { return report(); }, options_.total, std::ref(drained_));
  }
  co_await drain();
  drained_.set();
}

void Supervision::start_loop(const std::vector<StageControl*>& stages) {
  for (const StageControl* control : stages) {
    if (control->stage().handler().batched) batched_.push_back(&control->stage());
  }
  ControlLoop& loop = loops_.emplace_back(*this, stages);
  loop.make_round(*scope_);
  scope_->spawn(&ControlLoop::run, &loop, std::ref(*scope_));
}

Task<> Supervision::run_body(Task<> body) {
  const Result<> outcome = co_await attempt(std::move(body));
  // A body that is refused by the stages of a supervisor that has stopped has not failed.
  if (phase_ != Phase::ended || outcome.error() != Errc::closed) body_error_ = outcome.failure();
  if (phase_ == Phase::running) phase_ = Phase::draining;
  drain_news_.set();
}

Task<> Supervision::drain() {
  co_await drain_news_.wait();
  for (bool loops_know = false;;) {
    StageCore* const next = next_with_on_drain();
    const Drain progress = seal_or_close(next);
    if (progress == Drain::closed) co_return;
    // They have to watch for more from now on.
    if (!std::exchange(loops_know, true)) {
      for (ControlLoop& loop : loops_) loop.wake();
    }
    if (progress == Drain::next_callback) {
      co_await next->on_drain()();
      continue;
    }
    drain_news_.reset();
    flush_unfed_batches();
    co_await drain_news_.wait();
  }
}

StageCore* Supervision::next_with_on_drain() const {
  std::vector<StageCore*> stages;
  for (const StageControl& control : controls_) {
    if (control.stage().has_yet_to_run_on_drain()) stages.push_back(&control.stage());
  }
  return first_to_drain(stages);
}

TimePoint Supervision::scan_after(TimePoint time) const noexcept {
  const Duration into_interval = (time - start_) % options_.scan_interval;
  return Delay(options_.scan_interval - into_interval).after(time);
}

Facts Supervision::facts_to_watch(const StageCore& stage) const noexcept {
  Facts facts = fact::new_dependent | fact::on_shared_cycle;
  if (cycles_.includes(stage)) facts |= fact::change_while_awaited;
  if (is_draining()) facts |= fact::change_to_idle;
  return facts;
}

void Supervision::attend_to(StageCore& stage, const Snapshot& snapshot) {
  if (snapshot.was(fact::on_shared_cycle)) cycles_.add_shared(stage);
  if (snapshot.was(fact::new_dependent) && cycles_.find_through(stage)) {
    // The other stages on the cycle have to watch for more from now on.
    for (ControlLoop& loop : loops_) loop.wake();
  }
  if (snapshot.was(fact::change_while_awaited) && cycles_.includes(stage)) cycles_.break_all();
  if (is_draining() && snapshot.was(fact::idle | fact::batch_begun)) drain_news_.set();
}

// At all the stages, since the one that another supervisor waits for may have stopped scanning.
void Supervision::look_for_shared_cycles(TimePoint time) {
  if (time < next_look_for_shared_cycles_) return;
  next_look_for_shared_cycles_ = scan_after(time);
  for (const StageControl& control : controls_) break_shared_cycles_through(control.stage());
}

/// A batch need not linger once no stage that leads to it is still working.
void Supervision::flush_unfed_batches() {
  if (batched_.empty()) return;
  std::unordered_set<const AnyStage*> fed;
  for (const StageControl& control : controls_) {
    const AnyStage& stage = control.stage().stage();
    if (!stage.next_stages().empty() && !lock(control.stage()).is_idle())
      add_downstream(stage, fed);
  }
  for (StageCore* stage : batched_) {
    if (!fed.contains(&stage->stage())) stage->flush_batch(TimePoint::max());
  }
}

/// If every stage has drained, seals `next` for its `on_drain`, or with none closes them all.
Supervision::Drain Supervision::seal_or_close(StageCore* next) {
  if (undrained_ != nullptr && !lock(*undrained_).is_drained()) return Drain::not_yet;
  // All at one instant, since an item may go from a stage that is looked at later to an earlier
  // one.
  LockedSet stages;
  for (const StageControl& control : controls_) {
    undrained_ = &control.stage();
    if (!stages.add(control.stage()).is_drained()) {
      return Drain::not_yet;
    }
  }
  if (next != nullptr) {
    if (std::ranges::any_of(stages, &StageCore::Locked::is_halted)) return Drain::not_yet;
    std::ranges::find(stages, next, [](const auto& each) { return &each.core(); })->seal();
    return Drain::next_callback;
  }
  for (StageCore::Locked& stage : stages) stage.close();
  phase_ = Phase::ended;
  return Drain::closed;
}

void Supervision::stop() noexcept {
  for (ControlLoop& loop : loops_) loop.stop();
  if (std::exchange(phase_, Phase::ended) == Phase::ended) return;
  for (const StageControl& control : controls_) control.stage().expect_stop();
  for (const StageControl& control : controls_) lock(control.stage()).close();
}

void Supervision::finish() noexcept {
  stop();
  for (StageControl& control : controls_) control.finish();
  loops_.clear();
  home_ = nullptr;
  scope_ = nullptr;
  if (body_error_) {
    log::error("a supervisor was stopped after its body had failed: {}",
               std::exchange(body_error_, {}).message());
  }
}

}  // namespace leat::detail
