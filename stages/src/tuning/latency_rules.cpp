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
constexpr Duration cold_step = std::chrono::milliseconds(400);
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
/// Probes may cost this part of the throughput, and so many times what not knowing is costing.
constexpr double probe_budget = 0.008;
constexpr double regret_share = 1;
/// A stage that has room to spare probes only if it may be losing this part.
constexpr double least_regret = 0.02;

/// On a crowded backend, what one stage adds makes too little of a difference to see, so each of
/// them could grow without bound. So the reach grows only this much a cohort, and the stage probes
/// by this much in every period, to do so in step with the others.
constexpr double crowd_growth = 1.015;
constexpr double crowd_probe = 0.35;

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
  const Seconds quick = model_.has_learned() ? quick_ : quick_factor * goodput_.typical();
  if (sample.kind != Sample::Kind::succeeded || sample.took > quick || is_crowded()) return;
  // What has not been tried cannot be trusted, so it goes no further than twice what is in use.
  const double in_use = std::max<double>(sample.in_flight, in_flight()) - cohorts_.hung();
  reach_ = std::max(reach_, std::min(reach_ + sample.weight, 2 * in_use + 2));
}

void LatencyRules::update(TimePoint time, const State& state) {
  while (const auto measurement = cohorts_.measure(time, state.pressed)) {
    take(*measurement, state.pressed);
  }
  grow_before_first_end(time, state);
  reach_ = std::min(reach_, reach_beyond_best * model_.best() + 2);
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
void LatencyRules::take(const Measurement& measurement, bool pressed) {
  const double load = std::exp(measurement.log_in_flight);
  if (measurement.fruitless) {
    if (!dive_) dive_ = Dive{measurement};
    ++dive_->depth;
    reach_ = std::max(std::min(reach_, load / 2), 1.0);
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
  model_.learn(measurement);
  load_ = std::exp(measurement.log_in_flight);
  const double best = model_.best();
  slope_ = (model_.log_seconds_at(best * std::exp(most_probe)) - model_.log_seconds_at(best)) /
           most_probe;
  const double log_base = model_.log_seconds_at(std::max(load_ / light_load_part, 1.0));
  crowding_.observe(log_base, pressed || prober_.workers(), best / load_);
  quick_ = Seconds(quick_factor * std::exp(std::min(log_base, crowding_.log_floor())));
}

double LatencyRules::target() const noexcept {
  return std::min({model_.best(), reach_, highest_});
}

std::optional<Prober::Plan> LatencyRules::plan_probe(const State& state) const noexcept {
  if (!model_.has_learned() || !goodput_.known()) return std::nullopt;
  const bool pressed = state.pressed || prober_.workers();
  const double center = pressed ? target() : std::min(target(), load_);
  const bool still_climbing = pressed && !is_crowded() && reach_ > reach_of_a_cohort * load_ &&
                              reach_ < std::min(model_.best(), highest_);
  if (still_climbing || state.refusal_limit < center) return std::nullopt;
  if (!pressed && regret_ < least_regret) return std::nullopt;

  const double error = std::sqrt(cohorts_.variance(center) + model_.misfit());
  const double down =
      is_crowded() ? crowd_probe : std::clamp(probe_errors * error, least_probe, most_probe);
  const double up = is_crowded() ? down : down * usual_slope / std::max(slope_, usual_slope);
  const double least = 1 / center;
  const double cost = std::max(down, least) + std::max(up, least) * std::max(slope_ - 1, 0.0);
  const double budget = (pressed ? probe_budget : 0) + regret_share * regret_;
  return Prober::Plan{.center = center,
                      .down = down,
                      .up = state.pressed ? std::optional(up) : std::nullopt,
                      .span = cohorts_.span(center),
                      .period = is_crowded() ? 0 : cost / budget};
}

double LatencyRules::workers() const noexcept {
  return std::round(prober_.workers().value_or(target())) + cohorts_.hung();
}

std::string LatencyRules::reason() const {
  const std::string hung =
      cohorts_.hung() > 0 ? fmt::format(", and {:.0f} handlers hang", cohorts_.hung()) : "";
  const auto say = [&](std::string_view what) {
    return fmt::format("{} (an item takes {:.3g} ms{})", what, 1e3 * goodput_.typical().count(),
                       hung);
  };
  if (prober_.workers()) return say(fmt::format("a probe from {:.0f}", target()));
  if (dive_) return say("items are slow and none succeeds");
  if (!goodput_.known()) return "nothing has succeeded yet";
  if (model_.best() <= reach_) return say("the best for the backend's latency");
  return say(is_crowded() ? "others seem to load the backend" : "the backend keeps up");
}

TimePoint LatencyRules::next_update(bool pressed) const noexcept {
  const TimePoint cold = next_cold_step_.value_or(TimePoint::max());
  if (in_flight() <= 0 || (!pressed && !prober_.workers())) return cold;
  return std::min({cold, cohorts_.next_due(pressed), prober_.end()});
}

}  // namespace leat::detail
