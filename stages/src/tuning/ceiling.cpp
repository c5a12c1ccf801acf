#include "tuning/ceiling.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

/// While the ceiling holds work back it is updated eight times in a round, in which each worker
/// starts and ends once. Otherwise it can wait, since the stage says when it reaches the ceiling.
constexpr std::size_t workers_for_each_sample = 4;
constexpr std::size_t fewest_samples_at_ease = 16;

}  // namespace

Ceiling::Ceiling(std::size_t lowest, std::size_t highest) : lowest_(lowest), highest_(highest) {
  update({}, {});
}

void Ceiling::observe(const Sample& sample) {
  if (sample.kind == Sample::Kind::succeeded) goodput_.add(sample);
  if (sample.kind != Sample::Kind::started) stall_.note_end(sample.time);
  unpaced_.observe(sample, rate_ != unlimited);
  latency_.observe(sample);
  failures_.observe(sample, goodput_, latency_.in_flight(), has_waiting_);
}

void Ceiling::scan(TimePoint time, bool waits_only_for_tasks, bool on_cycle) noexcept {
  // After a dive, more handlers may hang than the ceiling allows, and a raise must get past them.
  const auto taken = std::max(workers_, static_cast<std::size_t>(latency_.in_flight()));
  stall_.scan({time, taken, goodput_.mean(), waits_only_for_tasks, on_cycle});
}

void Ceiling::update(TimePoint time, const Pressure& pressure) {
  const bool held_back = pressure.waiting > 0 && (rate_ != unlimited || is_pressed_by(pressure));
  failures_due_ = held_back ? failures_.update(time, goodput_) : TimePoint::max();
  const Limits limits = failures_.limits();
  latency_.update(time, {.pressed = is_pressed_by(pressure),
                         .queue_has_room = !pressure.queue_is_full,
                         .refusal_limit = limits.workers,
                         .paced = failures_.is_paced()});
  const auto allowed = static_cast<std::size_t>(std::min(latency_.workers(), limits.workers));
  workers_ = std::clamp(std::max(allowed, stall_.least()), lowest_, highest_);
  if (rate_ != unlimited && limits.rate == unlimited) unpaced_.end_pacing(time, goodput_);
  rate_ = limits.rate;
  pressed_ = is_pressed_by(pressure);
  has_waiting_ = pressure.waiting > 0;
}

bool Ceiling::is_pressed_by(const Pressure& pressure) const noexcept {
  // Under a limit on the rate, work may wait for that while workers are free.
  const bool all_in_use = rate_ == unlimited || pressure.active + 1 >= workers_;
  return all_in_use && pressure.active + pressure.waiting > workers_;
}

std::string Ceiling::reason() const {
  if (stall_.least() >= workers_) return "a backlog and no completion";
  const Limits limits = failures_.limits();
  return limits.workers < latency_.workers() ? failures_.reason() : latency_.reason();
}

std::size_t Ceiling::samples_wanted() const noexcept {
  if (!goodput_.known() || stall_.least() > 0) return 1;
  return pressed_ ? std::max<std::size_t>(workers_ / workers_for_each_sample, 2)
                  : std::max(workers_, fewest_samples_at_ease);
}

}  // namespace leat::detail
