#include "tuning/latency_rules.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace leat::detail {
namespace {

/// Starting too low costs a round or two. Starting too high can cost hundreds on a small backend
/// that thrashes, and hides what its latency is at rest.
constexpr double first_reach = 4;
/// Until something ends, slow items get a worker this often, up to this many.
constexpr Duration cold_step = std::chrono::milliseconds(300);
constexpr double most_cold_reach = 32;

/// A success within this many times the latency at rest is quick. The reach then doubles in about
/// a round, and stops by itself once the backend slows down.
constexpr double quick_factor = 1.3;
/// "At rest" is at this part of the present load.
constexpr double light_load_part = 8;
/// Each measured cohort lets the reach go this far beyond it, so that a slow rise does not stop it.
constexpr double reach_of_a_cohort = 1.2;
/// The reach stays this near the best number, so that if that leaps the ceiling still only climbs.
constexpr double reach_beyond_best = 1.3;

/// Failures that all take this many times as long as a quick success are the backend's timeouts.
constexpr double slow_factor = 2;
/// After this many fruitless cohorts, each with half the workers of the last, the load was not the
/// cause. The first success then brings back this part of the workers at once.
constexpr double dives_in_an_outage = 3;
constexpr double part_restored = 0.75;

/// A probe moves far enough to stand out of the noise by this many standard errors, and by between
/// about a twelfth and a half.
constexpr double probe_errors = 2.5;
constexpr double least_probe = 0.08;
constexpr double most_probe = 0.4;
/// On a steeper curve than this, less of a step up shows as much.
constexpr double usual_slope = 1.5;
/// Probes may cost this part of the throughput, and as much again as not knowing is costing.
constexpr double probe_budget = 0.008;
/// A backend that has shrunk to this part is likely to grow again, so probes get more while the
/// memory of its size fades, by this part a cohort.
constexpr double shrunk_part = 0.7;
constexpr double shrunk_budget = 0.04;
constexpr double former_fade = 0.005;
/// If a probe finds no knee, or raises the best number by this much, the knee may be anywhere
/// above. So for a few cohorts the next comes at once, and goes all the way.
constexpr double rising_by = 1.04;
constexpr double rising_cohorts = 3;
/// A stage that has room to spare probes only if it may be losing this part.
constexpr double least_regret = 0.02;

/// At a fixed pace it is slow items that raise the load, and not the other way round, so the model
/// sees a knee at the mean. The number in flight needs room to vary by this many deviations.
constexpr double spare_when_paced = 3;

/// On a crowded backend, what one stage adds makes too little of a difference to see, so each of
/// them could grow without bound. So the reach grows only this much a cohort, and the stage probes
/// by this much in every period, to do so in step with the others.
constexpr double crowd_growth = 1.03;
constexpr double crowd_probe = 0.4;

}  // namespace

LatencyRules::LatencyRules(const Goodput& goodput, std::size_t lowest, std::size_t highest)
    : goodput_(goodput),
      highest_(static_cast<double>(highest)),
      model_(highest),
      earlier_model_(highest),
      reach_(std::max(first_reach, static_cast<double>(lowest))) {}

void LatencyRules::observe(const Sample& sample) {
  cohorts_.observe(sample);
  if (sample.kind == Sample::Kind::started) return;
  next_cold_step_ = TimePoint::max();
  if (sample.kind == Sample::Kind::succeeded) last_success_ = sample.time;
  if (sample.kind == Sample::Kind::cancelled) note_cancelled(sample);
  const Seconds quick = model_.has_learned() ? quick_ : quick_factor * goodput_.typical();
  if (sample.kind != Sample::Kind::succeeded || sample.took > quick || is_crowded()) return;
  // What has not been tried cannot be trusted, so it goes no further than twice the load that this
  // met. The very first handlers started alone, but were soon joined by the others.
  const double joined = model_.has_learned() ? 0 : in_flight();
  const double in_use = std::max<double>(sample.in_flight, joined) - cohorts_.hung();
  reach_ = std::max(reach_, std::min(reach_ + sample.weight, 2 * in_use + 2));
}

// Calls that use up their time in the queue are cancelled before they can show anything. If none
// gets through, only more workers can end that, whatever the model thinks of them.
void LatencyRules::note_cancelled(const Sample& sample) noexcept {
  if (sample.took >= goodput_.typical() || last_success_ > sample.start) return;
  const double in_use = sample.in_flight - cohorts_.hung();
  starved_reach_ = std::min(std::max(starved_reach_, in_use) + sample.weight, 2 * in_use);
}

void LatencyRules::update(TimePoint time, const State& state) {
  while (const auto measurement = cohorts_.measure(time, state.pressed)) {
    take(*measurement, state.pressed);
  }
  grow_before_first_end(time, state);
  paced_ = state.paced;
  reach_ = std::min(reach_, reach_beyond_best * std::min(model_.best(), state.refusal_limit) + 2);
  if (prober_.update(time, plan_probe(state))) cohorts_.cut();
}

void LatencyRules::grow_before_first_end(TimePoint time, const State& state) noexcept {
  if (next_cold_step_ == TimePoint::max()) return;
  // A full queue is a backlog, for which a few rounds more or less make no difference.
  if (!state.pressed || !state.queue_has_room || reach_ >= most_cold_reach) {
    next_cold_step_.reset();
  } else if (!next_cold_step_ || time >= *next_cold_step_) {
    if (next_cold_step_) ++reach_;
    next_cold_step_ = time + cold_step;
  }
}

// A fruitless cohort may be the stage's own doing or an outage, so it halves the reach, and the
// model hears of it only if that was the cure.
void LatencyRules::take(Measurement measurement, bool pressed) {
  starved_reach_ = 0;
  const double load = std::exp(measurement.log_in_flight);
  if (measurement.fruitless) {
    if (model_.has_learned() && measurement.uniform_time > slow_factor * quick_)
      measurement.slow = true;
    if (!dive_) dive_ = Dive{measurement};
    // Failures that came in the usual time are an outage or bad items, and no reason to dive.
    dive_->depth += measurement.slow ? 1 : 2;
    if (measurement.slow) reach_ = std::max(std::min(reach_, load / 2), 1.0);
    return;
  }
  const std::optional<Dive> dive = std::exchange(dive_, std::nullopt);
  if (dive && dive->depth > 1) {
    // The cohorts at both ends of the trouble were partly in it.
    model_ = earlier_model_;
    const double before = std::exp(dive->first.log_in_flight);
    if (dive->depth >= dives_in_an_outage) reach_ = std::max(reach_, part_restored * before);
  } else {
    earlier_model_ = model_;
    if (dive) model_.learn(dive->first);
    learn(measurement, pressed);
  }
  regret_ = model_.regret(pressed ? highest_ : load);
  reach_ = is_crowded() ? crowd_growth * std::min(reach_, model_.best())
                        : std::max(reach_, reach_of_a_cohort * load + 1);
}

void LatencyRules::learn(const Measurement& measurement, bool pressed) {
  const double best_before = model_.best();
  load_ = std::exp(measurement.log_in_flight);
  const bool was_flat = shows_no_knee(measurement);
  model_.learn(measurement);
  const double best = model_.best();
  const bool rose = load_ > best_before && best > rising_by * best_before + 0.5;
  rising_for_ = rose || was_flat ? rising_cohorts : std::max(rising_for_ - 1, 0.0);
  former_best_ = std::max((1 - former_fade) * former_best_, std::min(best, load_));
  slope_ = (model_.log_seconds_at(best * std::exp(most_probe)) - model_.log_seconds_at(best)) /
           most_probe;

  // The model can only guess at loads that it has not seen, and would often guess too low.
  log_least_ = std::min(log_least_, measurement.log_seconds);
  const double log_base =
      std::max(model_.log_seconds_at(std::max(load_ / light_load_part, 1.0)), log_least_);
  crowding_.observe({.log_base = log_base,
                     .misfit = model_.misfit(),
                     .noise = measurement.variance,
                     .headroom = best / load_,
                     .pressed = pressed || prober_.workers()});
  quick_ = Seconds(quick_factor * std::exp(std::min(log_base, crowding_.log_floor())));
}

/// Whether a load above the best number was expected to be clearly slower, and was not.
bool LatencyRules::shows_no_knee(const Measurement& measurement) const noexcept {
  if (!model_.has_learned() || load_ <= model_.best()) return false;
  const double at_best = model_.log_seconds_at(model_.best());
  const double expected_rise = model_.log_seconds_at(load_) - at_best;
  const double error = std::sqrt(measurement.variance + model_.misfit());
  return expected_rise > probe_errors * error &&
         measurement.log_seconds - at_best < expected_rise / 4;
}

double LatencyRules::target() const noexcept {
  return std::min(std::max(std::min(model_.best(), reach_), starved_reach_), highest_);
}

std::optional<Prober::Plan> LatencyRules::plan_probe(const State& state) const noexcept {
  if (!model_.has_learned() || !goodput_.known()) return std::nullopt;
  const bool pressed = state.pressed || prober_.workers();
  const double center = pressed ? target() : std::min(target(), load_);
  const bool still_climbing =
      pressed && !is_crowded() && !prober_.workers() && target() > reach_of_a_cohort * load_ + 1;
  if (still_climbing || state.paced || state.refusal_limit < center) return std::nullopt;
  if (!pressed && regret_ < least_regret) return std::nullopt;

  Prober::Plan plan = is_crowded() ? Prober::Plan{.down = crowd_probe, .up = crowd_probe}
                                   : size_probe(center, pressed);
  plan.center = center;
  plan.span = cohorts_.span(center);
  if (!state.pressed) plan.up.reset();
  return plan;
}

Prober::Plan LatencyRules::size_probe(double center, bool pressed) const noexcept {
  const double error = std::sqrt(cohorts_.variance(center) + model_.misfit());
  const double down = std::clamp(probe_errors * error, least_probe, most_probe);
  if (rising_for_ > 0) return {.down = down, .up = most_probe};

  const double up = std::max(down * usual_slope / std::max(slope_, usual_slope), least_probe);
  const double one_worker = 1 / center;
  const double cost =
      std::max(down, one_worker) + std::max(up, one_worker) * std::max(slope_ - 1, 0.0);
  const double routine = model_.best() < shrunk_part * former_best_ ? shrunk_budget : probe_budget;
  return {.down = down, .up = up, .period = cost / ((pressed ? routine : 0) + regret_)};
}

double LatencyRules::workers() const noexcept {
  const double workers = prober_.workers().value_or(target());
  const double spare = paced_ ? spare_when_paced * std::sqrt(workers) : 0;
  return std::round(workers + spare) + cohorts_.hung();
}

std::string LatencyRules::reason() const {
  const std::string hung =
      cohorts_.hung() > 0 ? fmt::format(", and {:.0f} handlers hang", cohorts_.hung()) : "";
  const auto say = [&](std::string_view what) {
    return fmt::format("{} (an item takes {:.3g} ms{})", what, 1e3 * goodput_.typical().count(),
                       hung);
  };
  if (prober_.workers()) return say(fmt::format("a probe from {:.0f}", target()));
  if (dive_ && dive_->first.slow) return say("items are slow and none succeeds");
  if (!goodput_.known()) return "nothing has succeeded yet";
  if (starved_reach_ >= target()) return say("calls run out of time in the queue");
  if (model_.best() <= reach_) return say("the best for the backend's latency");
  return say(is_crowded() ? "others seem to load the backend" : "the backend keeps up");
}

TimePoint LatencyRules::next_update(bool pressed) const noexcept {
  const TimePoint cold = next_cold_step_.value_or(TimePoint::max());
  if (in_flight() <= 0 || (!pressed && !prober_.workers())) return cold;
  return std::min({cold, cohorts_.next_due(pressed), cohorts_.next_hang(), prober_.end()});
}

}  // namespace leat::detail
