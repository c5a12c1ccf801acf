#include "tuning/cohorts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leat::detail {
namespace {

/// A cohort has three starts for each worker, so that most of its handlers run among their own.
constexpr double starts_for_each_worker = 3;
/// With fewer, chance would hide a doubling of the time. One that is cut short may be smaller.
constexpr double fewest_starts = 12;
constexpr double fewest_for_a_cut = 4;
/// Learning from a cohort takes about 30 µs, which this keeps near 1% of a core at the worst.
constexpr Seconds shortest_span{0.002};

/// A cohort is cut short when news would otherwise come late: if it has lasted this many expected
/// times, or the number in flight has grown by this factor, and by more than chance brings.
constexpr double longest_span = 4;
constexpr double most_growth = 1.5;
constexpr double growth_by_chance = 16;

/// It is measured this many expected times after its last start, when about 95% have ended.
constexpr double patience = 3;
/// One that is still running then is taken to last this many times its age, as exponential and
/// lognormal times do.
constexpr double unfinished_factor = 1.6;

/// Times are averaged by their fourth roots. The plain mean is too noisy under long tails, and the
/// mean logarithm hardly sees the slow requests, which are the ones that a queue makes slower.
constexpr double root = 0.25;
/// Times shorter than this part of the typical one count as that, since they only add noise.
constexpr double shortest_part = 16;
/// The same goes for times under this. They are the loop's own turn and not a backend's latency,
/// and grow with the workers even while more of those make each item cheaper.
constexpr Seconds shortest_time{25e-6};

/// A handler seems to hang once one that began this many typical times later has succeeded. The
/// slow tenth of a bimodal backend takes twelve.
constexpr double overtaken_by = 20;
/// If fewer than this part of the last few hundred are overtaken, those are more likely the tail of
/// the usual times, and do load the backend. They are then given this much longer.
constexpr double least_hang_share = 0.02;
constexpr double hang_memory = 200;
constexpr double rarely_overtaken_by = 150;
/// If more are, one is written off as soon as it is this far beyond nearly all successes.
constexpr double beyond_slowest = 1.2;

/// Times count as the same within about a tenth.
constexpr double uniform_spread = 0.01;

/// The spread of times changes with the load, so it is taken from the last few cohorts only.
constexpr double spread_memory = 8;
/// The first estimates of it are rough, and are taken this much higher at first.
constexpr double first_doubt = 2;

}  // namespace

void Cohorts::observe(const Sample& sample) {
  sample.kind == Sample::Kind::started ? start(sample) : end(sample);
}

void Cohorts::cut() noexcept {
  if (cohorts_.empty() || cohorts_.back().starts < fewest_for_a_cut) return;
  cohorts_.back().complete = true;
}

void Cohorts::start(const Sample& sample) {
  const double live = std::max(sample.in_flight - hung_, 1.0);
  // An end finds its cohort by the time of its start, so one instant is never split.
  if (cohorts_.empty() || (cohorts_.back().complete && sample.time > cohorts_.back().last_start)) {
    cohorts_.push_back(
        {.first_start = sample.time, .last_start = sample.time, .first_in_flight = live});
  }
  Cohort& cohort = cohorts_.back();
  if (cohort.expected == Seconds::zero() && goodput_.is_settled())
    cohort.expected = goodput_.mean();
  const Seconds span = sample.time - cohort.first_start;
  cohort.last_start = std::max(cohort.last_start, sample.time);
  ++cohort.starts;
  cohort.log_in_flight += std::log(live);
  log_load_ = cohort.log_in_flight / cohort.starts;
  ++cohort.running;
  cohort.running_since += span;
  cohort.running_weight += sample.weight;
  in_flight_ += sample.weight;

  if (cohort.starts < fewest_starts || span < shortest_span) return;
  cohort.complete = cohort.complete ||
                    cohort.starts * sample.weight >= starts_for_each_worker * live ||
                    live > most_growth * cohort.first_in_flight + growth_by_chance ||
                    (cohort.expected > Seconds::zero() && span > longest_span * cohort.expected);
}

void Cohorts::end(const Sample& sample) noexcept {
  in_flight_ -= sample.weight;
  const auto after = std::ranges::upper_bound(cohorts_, sample.start, {}, &Cohort::first_start);
  // Stages that share a ceiling on several loops may report their starts slightly out of order.
  const auto found = after == cohorts_.begin() ? after : std::prev(after);
  if (found == cohorts_.end()) return;
  Cohort& cohort = *found;
  --cohort.running;
  cohort.load_change +=
      found + 1 == cohorts_.end() ? 0 : log_load_ - cohort.log_in_flight / cohort.starts;
  cohort.running_since -= sample.start - cohort.first_start;
  cohort.running_weight -= sample.weight;

  // A call that had little time left when it started says nothing about the backend, and neither
  // does the time that a refusal took.
  const bool cancelled = sample.kind == Sample::Kind::cancelled;
  if (sample.kind == Sample::Kind::succeeded) {
    ++cohort.successes;
    cohort.add_time(sample.took, goodput_.typical(), 1);
    latest_successful_start_ = std::max(latest_successful_start_, sample.start);
  } else if (cancelled ? sample.took >= goodput_.typical() : !goodput_.is_prompt(sample)) {
    ++cohort.wasted;
    if (cancelled || sample.took > patience * goodput_.mean()) ++cohort.late;
    cohort.add_time(sample.took, goodput_.typical(), 1);
  }
  if (cohort.running <= 0 && found < cohorts_.begin() + static_cast<std::ptrdiff_t>(measured_)) {
    note_overtaken(cohort);
    cohorts_.erase(found);
    --measured_;
  }
}

void Cohorts::Cohort::add_time(Seconds time, Seconds typical, double count) noexcept {
  const Seconds counted = std::max({time, typical / shortest_part, shortest_time});
  const double value = std::pow(counted.count(), root);
  timed += count;
  roots += count * value;
  squares += count * value * value;
}

double Cohorts::Cohort::spread() const noexcept {
  const double mean = roots / timed;
  const double scatter = std::max(squares / (mean * mean) - timed, 0.0);
  return scatter / std::max(timed - 1, 1.0) / (root * root);
}

Seconds Cohorts::Cohort::uniform_time() const noexcept {
  const bool uniform = timed >= std::max(fewest_starts, starts / 2) && spread() < uniform_spread;
  return Seconds(uniform ? std::pow(roots / timed, 1 / root) : 0);
}

TimePoint Cohorts::next_due(bool pressed) const noexcept {
  if (measured_ == cohorts_.size()) return TimePoint::max();
  const Cohort& cohort = cohorts_[measured_];
  if (cohort.complete && cohort.running <= 0) return cohort.last_start;
  // One that is not complete gets no more starts while overdue handlers fill the ceiling.
  if (!goodput_.known() || !(cohort.complete || pressed)) return TimePoint::max();
  const Seconds expected = cohort.expected > Seconds::zero() ? cohort.expected : goodput_.mean();
  return Delay((cohort.complete ? patience : patience * patience) * expected)
      .after(cohort.last_start);
}

void Cohorts::note_overtaken(Cohort& cohort) noexcept {
  if (std::exchange(cohort.overtaken, true)) return;
  const double weight = std::min(cohort.starts / hang_memory, 1.0);
  hang_share_ += weight * (std::max(cohort.running, 0.0) / cohort.starts - hang_share_);
}

void Cohorts::count_hung(TimePoint time) noexcept {
  const Seconds overtaken = overtaken_by * goodput_.typical();
  // Where handlers often hang, all of a few may do so at once, and leave none to overtake them. So
  // the clock goes on for a while without a success. In an outage that admits one more round.
  const bool is_common = hang_share_ >= least_hang_share;
  const Seconds limit =
      is_common ? std::min(overtaken, beyond_slowest * goodput_.slowest()) : overtaken;
  const TimePoint present = is_common
                                ? std::min(time, Delay(2 * limit).after(latest_successful_start_))
                                : latest_successful_start_;
  hung_ = 0;
  next_hang_ = TimePoint::max();
  for (Cohort& cohort : cohorts_) {
    const Seconds lead = present - cohort.last_start;
    if (lead < limit) {
      if (is_common && present == time) next_hang_ = Delay(limit).after(cohort.last_start);
      return;
    }
    if (latest_successful_start_ - cohort.last_start >= overtaken) note_overtaken(cohort);
    if (is_common || lead > rarely_overtaken_by * goodput_.typical())
      hung_ += cohort.running_weight;
  }
}

std::optional<Measurement> Cohorts::measure(TimePoint time, bool pressed) {
  count_hung(time);
  while (next_due(pressed) <= time) {
    const auto next = cohorts_.begin() + static_cast<std::ptrdiff_t>(measured_);
    next->complete = true;
    const std::optional<Measurement> measurement = summarize(*next, time);
    if (next->running > 0) {
      ++measured_;
    } else {
      note_overtaken(*next);
      cohorts_.erase(next);
    }
    if (measurement) return measurement;
  }
  return std::nullopt;
}

std::optional<Measurement> Cohorts::summarize(Cohort cohort, TimePoint time) noexcept {
  const Seconds uniform_time = cohort.uniform_time();
  if (cohort.running > 0) {
    const Seconds age = time - cohort.first_start - cohort.running_since / cohort.running;
    cohort.add_time(unfinished_factor * age, goodput_.typical(), cohort.running);
  }
  const bool fruitless = cohort.successes == 0;
  // A handful of handlers may all hang, or all fail, by chance.
  const bool slow = cohort.late + cohort.running >= cohort.starts / 2;
  const bool too_few =
      cohort.starts < fewest_for_a_cut && (!slow || hang_share_ >= least_hang_share);
  if (fruitless ? too_few || cohort.timed == 0 : cohort.timed < 2) return std::nullopt;

  const double mean = cohort.roots / cohort.timed;
  const double spread = cohort.spread();
  spread_count_ = std::min(spread_count_ + 1, spread_memory);
  spread_ += (spread - spread_) / spread_count_;

  // Time that was spent in vain is part of the cost of a success. Without that, timeouts would make
  // a backend that has collapsed look no slower than one that is only just too slow.
  const double useful = cohort.timed - cohort.wasted + 0.5;
  const double at_start = cohort.log_in_flight / cohort.starts;
  const double change = cohort.load_change + cohort.running * (log_load_ - at_start);
  return Measurement{.log_in_flight = at_start,
                     .later_change = change / cohort.starts,
                     .log_seconds = std::log(mean) / root + std::log((cohort.timed + 0.5) / useful),
                     .variance = (std::max(spread_, spread / 2) *
                                      (1 + first_doubt / spread_count_ / spread_count_) +
                                  cohort.wasted / useful) /
                                 cohort.timed,
                     .uniform_time = uniform_time,
                     .fruitless = fruitless,
                     .slow = slow};
}

Seconds Cohorts::span(double workers) const noexcept {
  const double rounds = std::max(starts_for_each_worker, fewest_starts / workers);
  return std::max(rounds * goodput_.mean(), shortest_span);
}

double Cohorts::variance(double workers) const noexcept {
  return spread_ / std::max(starts_for_each_worker * workers, fewest_starts);
}

}  // namespace leat::detail
