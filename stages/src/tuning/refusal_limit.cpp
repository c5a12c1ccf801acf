#include "tuning/refusal_limit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leat::detail {
namespace {

/// A raise that is refused fails a request or two, so this keeps failures at 1 or 2%. With more
/// workers than this, a calm is one success for each.
constexpr double successes_in_a_calm = 80;
/// Where failures are common anyway it takes several to see a refusal, and calms are longer.
constexpr double calm_for_each_failure = 0.2;
/// A refusal that names a delay costs that much of the whole stage's time, so a calm lasts this
/// many of them. Past a point it is worth more to notice that the backend has got better.
constexpr double delays_in_a_calm = 25;
constexpr double longest_calm_for_a_delay = 25;
/// Enough to show that the backend is up.
constexpr double successes_after_a_guess = 4;
/// Once a limit has been outgrown, a refusal this long after the last is a new story.
constexpr Seconds memory_of_refusals{60};

/// One change of the backend's capacity can bring two doubts. They count only this many mean times
/// apart.
constexpr double doubts_for_a_rate = 3;
constexpr double doubts_for_workers = 2;
constexpr double times_between_doubts = 4;
/// A refusal that is known to be one is no stray error, and counts for more. One that names a delay
/// also stops the whole stage, so there is no time to wait for many.
constexpr double weight_of_an_overload = 1.5;
constexpr double weight_of_a_delay = 3;
/// What a refusal counts for that could have come from either kind of limit.
constexpr double doubt_of_even_times = 0.5;
/// Refused requests are in flight too for a moment, so counts within this part are the same.
constexpr double blur_of_a_count = 0.02;
/// Each change back to workers multiplies the doubts that the next try at a rate takes, up to this.
constexpr double caution_growth = 3;
constexpr double most_caution = 9;
/// But after this many calms, the rate was no mistake, and it is the backend that has changed.
constexpr double lasting_calms = 10;
/// It goes back to workers if the rate falls to this part of what those had got through.
constexpr double worse_than_workers = 0.7;

/// A cut to under this part is more than a trial that failed.
constexpr double great_fall = 0.85;

bool is_overload(const Sample& failure) noexcept {
  return failure.cause == Sample::Cause::overload;
}

Calm calm_after(const Sample& failure, double cost, const Goodput& goodput) noexcept {
  const double successes = successes_in_a_calm * (1 + calm_for_each_failure * cost);
  return {std::max(successes, goodput.in_flight()),
          std::min(delays_in_a_calm * Seconds(failure.delay), Seconds(longest_calm_for_a_delay))};
}

}  // namespace

Limits RefusalLimit::limits() const noexcept {
  return rate_ ? Limits{.rate = rate_->value()} : Limits{.workers = workers_.value()};
}

void RefusalLimit::start(const Sample& start, bool held_back, const FormerRate& former_rate,
                         const Goodput& goodput) noexcept {
  if (!rate_) return;
  rate_->start(start, held_back, former_rate.makes_stale(rate_->value()), goodput);
  if (rate_->is_outgrown()) *this = {};
}

void RefusalLimit::succeed(const Sample& success, const Goodput& goodput) noexcept {
  successes_ += success.weight;
  last_successful_start_ = std::max(last_successful_start_, success.start);
  if (success.start > last_refusal_)
    peak_success_ = std::max<double>(peak_success_, success.in_flight);
  workers_.succeed(success, goodput);
  drop_outgrown_workers();
}

TimePoint RefusalLimit::update(TimePoint time, const FormerRate& former_rate,
                               const Goodput& goodput) noexcept {
  if (rate_ || !goodput.known() ||
      !former_rate.makes_stale(workers_.safe() / goodput.mean().count())) {
    return TimePoint::max();
  }
  if (time >= workers_.next_timed_raise(goodput)) workers_.make_timed_raise(time);
  const TimePoint next = workers_.next_timed_raise(goodput);
  drop_outgrown_workers();
  return next;
}

// The doubts stay, since tokens that were saved up under a low limit let it be outgrown each time.
void RefusalLimit::drop_outgrown_workers() noexcept {
  if (workers_.is_outgrown()) workers_ = WorkerLimit();
}

void RefusalLimit::refuse(const Sample& failure, double in_flight, double cost,
                          const Goodput& goodput) noexcept {
  const Calm calm = calm_after(failure, cost, goodput);
  rate_ ? refuse_rate(failure, calm) : refuse_workers(failure, in_flight, calm, goodput);
  last_refusal_ = failure.time;
}

void RefusalLimit::refuse_workers(const Sample& failure, double in_flight, const Calm& calm,
                                  const Goodput& goodput) noexcept {
  const double safe = workers_.safe();
  if (safe == unlimited && is_overload(failure)) {
    if (failure.time - last_refusal_ > memory_of_refusals) last_refused_ = 0;
    first_cut_ = failure.time;
  }
  // The first cut is only a guess. If the refusal is sure to be one, it is tried again soon.
  const bool is_guess = last_refused_ == 0 && is_overload(failure);
  const bool is_news =
      workers_.refuse(failure, in_flight, is_guess ? Calm{successes_after_a_guess} : calm);
  note_level(safe, workers_.safe(), failure.time);
  if (!is_news || safe == unlimited) return;
  // Until something succeeds, more refusals are the same outage or the same item, and show no
  // limit.
  if (is_guess && last_successful_start_ < first_cut_) return;
  last_refused_ = failure.in_flight;
  if (failure.time - last_doubt_ < times_between_doubts * goodput.mean()) return;
  // A backend that is down refuses at any number too.
  if (last_successful_start_ < last_doubt_) return;
  last_doubt_ = failure.time;

  const double doubt = doubt_of_workers(failure, safe, goodput);
  doubts_ = doubt > 0 ? doubts_ + doubt : doubts_ / 2;
  if (doubts_ >= doubts_for_a_rate * caution_ && goodput.known()) {
    begin_pacing(failure, calm, goodput);
  }
}

double RefusalLimit::doubt_of_workers(const Sample& failure, double safe,
                                      const Goodput& goodput) const noexcept {
  const bool names_delay = failure.delay > Duration();
  const double weight = names_delay            ? weight_of_a_delay
                        : is_overload(failure) ? weight_of_an_overload
                                               : 1;
  if (std::abs(failure.in_flight - safe - 1) > blur_of_a_count * failure.in_flight) return weight;
  // A backend that says when to come back is probably counting requests, which is worth one try.
  if (names_delay && caution_ == 1) return weight;
  // Handlers of even length start in lumps, which a limit on the rate refuses at one size too.
  return goodput.is_even() ? doubt_of_even_times * weight : 0;
}

void RefusalLimit::begin_pacing(const Sample& failure, const Calm& calm,
                                const Goodput& goodput) noexcept {
  const double allowed = workers_.safe() / goodput.mean().count();
  unpaced_ = {.workers = workers_.safe(), .rate = std::min(goodput.rate(), allowed)};
  // A stage that holds off after each overload has had less through than its workers could do.
  rate_.emplace(is_overload(failure) ? allowed : unpaced_.rate, calm, failure.time);
  workers_ = WorkerLimit();
  doubts_ = peak_success_ = successes_ = before_burst_ = 0;
}

void RefusalLimit::refuse_rate(const Sample& failure, const Calm& calm) noexcept {
  const double before = rate_->value();
  const bool was_quiet = failure.start > last_refusal_;
  if (!rate_->refuse(failure, calm)) return;
  note_level(before, rate_->value(), failure.time);
  // Stray errors can drive a rate down and down, where a limit on the workers stands firm.
  if (!is_overload(failure) && rate_->value() < worse_than_workers * unpaced_.rate) {
    return end_pacing(unpaced_.workers, calm, failure.time);
  }
  if (!was_quiet || peak_success_ == 0) return;

  const double in_flight = failure.in_flight;
  const double moved = std::abs(in_flight - std::exchange(last_refused_, in_flight));
  const bool is_at_wall =
      in_flight > std::exchange(peak_success_, 0) && moved <= blur_of_a_count * in_flight;
  doubts_ = is_at_wall ? doubts_ + 1 : doubts_ / 2;
  if (doubts_ >= doubts_for_workers) end_pacing(in_flight - 1, calm, failure.time);
}

void RefusalLimit::end_pacing(double workers, const Calm& calm, TimePoint time) noexcept {
  const bool lasted = successes_ > lasting_calms * calm.successes;
  caution_ = lasted ? 2 : std::min(caution_growth * caution_, most_caution);
  rate_.reset();
  workers_ = WorkerLimit(std::max(workers, 1.0), calm, time);
  doubts_ = before_burst_ = 0;
}

void RefusalLimit::note_level(double before, double after, TimePoint time) noexcept {
  if (!persists()) before_burst_ = before;
  if (after >= great_fall * before_burst_) return;
  last_fall_ = time;
  before_burst_ = 0;
}

}  // namespace leat::detail
