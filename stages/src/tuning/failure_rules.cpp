#include "tuning/failure_rules.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include <fmt/format.h>

namespace leat::detail {
namespace {

/// After refusals begin, `Goodput` takes this many of its memories to show the backend as it is.
constexpr double settling_memories = 2;

/// Failures count as prompt if this part of the last few were. By chance, a third are at most.
constexpr double mostly_prompt = 0.6;
constexpr double promptness_memory = 8;

/// An outage is this many failures with no success, over this many mean times. Where half of the
/// requests fail by chance, that happens once in 65,000.
constexpr double failures_in_an_outage = 16;
constexpr double times_in_an_outage = 3;

/// If cuts do not stop this many refusals, they may be background. Each test doubles that, up to
/// so many times, since tests that find nothing would only slow a stage that is near a real limit.
constexpr double refusals_for_a_test = 3;
constexpr double most_patience = 16;
/// A test of a backend that is as good as ever runs at more than this part of its former rate.
constexpr double slow_test_part = 0.5;

/// A stage meets this many refusals before it holds off, so a trial that fails can cost them all.
constexpr double cost_of_an_overload = 3;
/// Overloads that came at any rate are over once there has been none for this long.
constexpr std::chrono::seconds memory_of_doubt{60};
/// A test goes by the recent rate, which the cuts have spoilt. So tests wait for this many.
constexpr double successes_to_regain_pace = 200;

}  // namespace

void FailureRules::observe(const Sample& sample, const Goodput& goodput, double in_flight,
                           bool held_back) {
  using Kind = Sample::Kind;
  if (sample.kind == Kind::started) {
    // A test runs under the limit, and so says nothing for it.
    const bool is_limited = held_back && !background_.testing() && !is_outage();
    refusals_.start(sample, is_limited, former_rate_, goodput);
    return background_.start(sample, goodput);
  }
  Sample end = sample;
  // Calls that come with no time left cannot succeed, but do show that they are not refused.
  if (end.kind == Kind::cancelled && is_outage())
    prompt_share_ -= prompt_share_ / promptness_memory;
  if (end.cause == Sample::Cause::overload) judge_overload(end, goodput, in_flight);
  // A failure whose cause is known needs no excuse, and is no part of any test.
  if (end.cause != Sample::Cause::unknown) end.kind = Kind::cancelled;
  if (end.kind == Kind::failed) {
    last_failure_ = end.time;
    extend_run(end, goodput);
    // A failure that took as long as the work does is a matter for the latency model.
    if (!is_prompt(end, goodput)) end.kind = Kind::cancelled;
  }
  const bool steady = is_steady(end.time, goodput);
  const bool was_known = background_.is_known_to_exist();
  const bool safe = background_.end(end, steady, goodput);
  const bool may_test = steady && !background_.testing() && goodput.rate() > 0;

  if (end.kind == Kind::succeeded) {
    ++successes_since_run_;
    ++successes_in_doubt_;
    former_rate_.add(end, goodput);
    // A test slows the stage, which is for nothing once the errors have stopped.
    const bool errors_go_on = run_ || end.start <= last_failure_;
    if (run_ && end.start > run_->start) end_run(end.time);
    if (!background_.testing()) refusals_.succeed(end, goodput);
    if (may_test && held_back && errors_go_on && background_.is_test_due(goodput))
      background_.begin_test(goodput, in_flight);
  } else if (end.kind == Kind::failed) {
    if (safe && background_.is_known_to_exist()) {
      // The cuts so far, or the latest, were for nothing.
      if (!was_known) refusals_ = {};
      if (refusals_.persists()) refusals_.raise_now();
      patience_ = 1;
    }
    if (run_->is_outage || safe || background_.excuse(end, refusals_.was_trial(end))) return;
    refusals_.refuse(end, in_flight,
                     background_.is_known_to_exist() ? background_.most_excuses(goodput) : 0,
                     goodput);
    unexplained_ = refusals_.persists() ? unexplained_ + (may_test ? 1 : 0) : 0;
    if (may_test && unexplained_ >= refusals_for_a_test * patience_) {
      background_.begin_test(goodput, in_flight);
      unexplained_ = 0;
      patience_ = std::min(2 * patience_, most_patience);
    }
  }
}

// One server of several behind a balancer may refuse its share at any load. Slowing down for that
// would never end, so such overloads must show by the usual tests that load is their cause.
void FailureRules::judge_overload(Sample& overload, const Goodput& goodput,
                                  double in_flight) noexcept {
  if (overload.time < doubts_overloads_until_) {
    doubts_overloads_until_ = overload.time + memory_of_doubt;
    if (successes_in_doubt_ >= successes_to_regain_pace) overload.cause = Sample::Cause::unknown;
    return;
  }
  // The stage holds off by itself if it is an outage, so the limit need not tell one apart.
  refusals_.refuse(overload, in_flight, cost_of_an_overload, goodput);
  if (!refusals_.is_futile()) return;
  refusals_ = {};
  doubts_overloads_until_ = overload.time + memory_of_doubt;
  successes_in_doubt_ = 0;
}

TimePoint FailureRules::update(TimePoint time, const Goodput& goodput) noexcept {
  if (is_outage()) return TimePoint::max();
  // A test goes by the rate of successes, so after a bad spell its own limit is stale.
  if (background_.limits().rate < slow_test_part * former_rate_.value() &&
      time - last_failure_ >= FormerRate::calm_when_stale(goodput)) {
    background_.end_test();
  }
  return refusals_.update(time, former_rate_, goodput);
}

// Where times vary, some errors are quick by chance. Refusals are quick nearly every time.
bool FailureRules::is_prompt(const Sample& failure, const Goodput& goodput) noexcept {
  const bool prompt = goodput.is_prompt(failure);
  prompt_share_ += ((prompt ? 1 : 0) - prompt_share_) / promptness_memory;
  return prompt && prompt_share_ >= mostly_prompt;
}

bool FailureRules::is_steady(TimePoint time, const Goodput& goodput) const noexcept {
  if (run_ && run_->failures >= failures_in_an_outage / 2) return false;
  return !refusals_.active() ||
         time - refusals_.last_fall() >= settling_memories * goodput.memory();
}

void FailureRules::extend_run(const Sample& failure, const Goodput& goodput) noexcept {
  if (!run_) run_ = Run{failure.start, static_cast<double>(failure.in_flight), refusals_};
  if (++run_->failures < failures_in_an_outage || run_->is_outage) return;
  // Long runs with hardly a success between them are what a tight limit on the rate looks like.
  const bool recurs = successes_since_run_ < failures_in_an_outage;
  run_->is_outage =
      failure.time - run_->start >=
      times_in_an_outage * std::max(goodput.mean(), recurs ? last_long_run_ : Seconds());
  // The cuts that it has caused so far had nothing to do with the load.
  if (!run_->is_outage) return;
  refusals_ = run_->refusals_before;
  run_->limits.workers = std::ceil(run_->workers_before / 2);
  // Others may have taken every place in a backend that has refused before. Its refusals come so
  // quickly that even the last worker would flood it, so that one keeps to its usual pace.
  if (run_->limits.workers == 1 && refusals_.active() && goodput.known()) {
    run_->limits.rate = 1 / goodput.mean().count();
  }
}

void FailureRules::end_run(TimePoint time) noexcept {
  if (run_->failures >= failures_in_an_outage) {
    last_long_run_ = time - run_->start;
    successes_since_run_ = 0;
  }
  run_.reset();
}

bool FailureRules::is_outage() const noexcept {
  return run_ && run_->is_outage && prompt_share_ >= mostly_prompt;
}

Limits FailureRules::limits() const noexcept {
  const Limits limit = refusals_.limits();
  const Limits other = is_outage() ? run_->limits : background_.limits();
  return {std::min(limit.workers, other.workers), std::min(limit.rate, other.rate)};
}

std::string FailureRules::reason() const {
  if (is_outage()) return "every item fails";
  if (background_.testing()) {
    return fmt::format("a test of whether load causes the failures ({:.0f}% are excused)",
                       100 * background_.share());
  }
  return "the backend refuses more";
}

}  // namespace leat::detail
