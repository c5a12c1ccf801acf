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

/// With very few workers that would take for ever, so after this many mean times a part of it will
/// do.
constexpr double longest_calm = 40;
constexpr double least_of_a_calm = 0.3;

/// The raise doubles with each success for every worker, and with no fewer than this.
constexpr double fewest_for_a_doubling = 4;
/// That of a rate doubles in this part of a calm. It is slower, since a backend's saved-up tokens
/// hide for a while that the rate is too high.
constexpr double calms_for_a_doubling = 0.3;
/// A rate that is far under the one before the refusals may be the scar of a bad spell, and its
/// successes come slowly. So each counts for as many as would have come at that rate, up to this.
/// That rate is halved whenever a refusal follows so many successes, and shows the limit to be
/// real.
constexpr double most_hurry = 12;
constexpr double successes_in_a_try = 8;

/// A rate moves in steps of one worker's part of it, and at most of this part.
constexpr double coarsest_rate_step = 25;
/// After a refusal it is at most this many times the mean that the backend has lately taken.
constexpr double most_above_taken = 1.3;
/// If that is this many times under the rate that was refused, it is only a guess.
constexpr double far_below = 1.5;

/// A limit that has been raised this many times over, and by a good number of workers, is
/// forgotten.
constexpr double outgrown_factor = 4;
constexpr double outgrown_workers = 16;
/// Saved-up tokens let a rate go much further before it is refused.
constexpr double outgrown_rate = 1000;

/// One change of the backend's capacity can bring two doubts. They count only this many mean times
/// apart, and a rate needs this many successes to be measured by.
constexpr double doubts_for_a_switch = 3;
constexpr double times_between_doubts = 4;
constexpr double fewest_for_a_rate = 12;
/// Fewer will do once even one worker is refused, since nothing else can then stem the failures.
constexpr double fewest_at_one_worker = 3;
/// What a refusal counts for that could have come from either kind of limit.
constexpr double doubt_of_even_times = 0.25;
/// It goes back to workers if the rate falls to this part of what those had got through. If it had
/// lasted for this many calms, the backend has probably changed, and the rate was no mistake.
constexpr double worse_than_workers = 0.85;
constexpr double lasting_calms = 10;
/// The recent rate of successes counts only in this part, since saved-up tokens may have swollen
/// it.
constexpr double sure_part_of_goodput = 0.82;
/// Refused requests are in flight too for a moment, so counts within this part are the same.
constexpr double blur_of_a_count = 0.02;
/// Each switch back to workers doubles the doubts that the next try at a rate takes, up to this.
constexpr double most_stubborn = 8;

/// A cut to under this part is more than a trial that failed.
constexpr double great_fall = 0.85;

/// The peak of the number in flight fades by this part with each success for every worker.
constexpr double peak_fade = 0.005;

}  // namespace

Limits RefusalLimit::limits() const noexcept {
  if (paced_) return {.rate = safe_ + raise_};
  return {.workers = std::floor(safe_ + raise_)};
}

void RefusalLimit::succeed(const Sample& success, bool held_back, const Goodput& goodput) noexcept {
  last_success_ = success.in_flight;
  peak_success_ = std::max(peak_success_ - peak_fade * success.weight, last_success_);
  if (!active()) return;
  counted_ += success.weight;
  counted_in_all_ += success.weight;
  // A rate that holds nothing back has not been put to the test.
  if (paced_ && !held_back) return;
  successes_since_cut_ += success.weight;
  const double hurry = paced_ ? std::clamp(former_rate_ / safe_, 1.0, most_hurry) : 1;
  streak_ += hurry * success.weight;
  if (streak_ > least_of_a_calm * calm_ && success.time - last_cut_ > longest_calm * goodput.mean())
    raise_now();
  if (streak_ > calm_ / 2) persists_ = false;
  if (streak_ < calm_) return;
  const double doubling = paced_
                              ? calms_for_a_doubling * std::max(successes_in_a_calm, safe_ / step_)
                              : std::max(safe_, fewest_for_a_doubling);
  raise_ = step_ * std::exp2((streak_ - calm_) / doubling);
  if (raise_ > (paced_ ? outgrown_rate * safe_ : outgrown_factor * safe_ + outgrown_workers))
    *this = {};
}

void RefusalLimit::refuse(const Sample& failure, double in_flight, double cost,
                          const Goodput& goodput) noexcept {
  if (!active()) {
    counted_since_ = failure.start;
    former_rate_ = goodput.rate();
  }
  if (std::exchange(successes_since_cut_, 0) >= successes_in_a_try) former_rate_ /= 2;
  const bool was_paced = paced_;
  const double refused = safe_ + raise_;
  const bool begins_burst = !active() || streak_ > calm_ / 2;
  // Those that were under way at the last cut show nothing about it.
  const bool is_news = failure.start >= last_cut_;
  if (begins_burst) before_burst_ = safe_;
  persists_ = !begins_burst && (persists_ || is_news);
  if (is_news) {
    last_cut_ = failure.time;
    if (active()) weigh_pacing(failure, goodput);
  }
  paced_ ? cut_rate(failure, begins_burst, goodput) : cut_workers(failure, in_flight);
  if (paced_ != was_paced) before_burst_ = safe_;
  if (safe_ < great_fall * before_burst_) {
    last_fall_ = failure.time;
    before_burst_ = 0;
  }
  raise_ = streak_ = 0;
  calm_ = std::max(successes_in_a_calm * (1 + calm_for_each_failure * cost), goodput.in_flight());
  // A rate that is only a first guess needs no calm before it is raised.
  if (paced_ && (!was_paced || refused > far_below * safe_)) raise_now();
}

void RefusalLimit::cut_workers(const Sample& failure, double in_flight) noexcept {
  const double before = std::floor(safe_ + raise_);
  // That is exact for a fixed limit. If it does not help, each refusal takes a worker away.
  double after = std::min(before, failure.in_flight - 1.0);
  if (persists_) after = std::min({after, before - failure.weight, std::max(in_flight, after - 1)});
  // Only successes can lead it further down than half, so an outage does not take it to nothing.
  safe_ = std::max({after, std::min(before, std::floor(last_success_ / 2)), 1.0});
}

void RefusalLimit::cut_rate(const Sample& failure, bool begins_burst,
                            const Goodput& goodput) noexcept {
  if (begins_burst && counted_ > 0) {
    // The backend's rate is under the one that it refused, and at least the one that it has taken.
    const double refused = safe_ + raise_;
    const double taken = std::clamp(rate_until(failure), safe_, refused);
    safe_ = std::min(std::sqrt(refused * taken), most_above_taken * taken);
    counted_ = 0;
    counted_since_ = failure.start;
  }
  step_ = std::min(safe_ / coarsest_rate_step, 1 / goodput.mean().count());
  // Only a fall of the successes can lead it much further down.
  safe_ = std::max(safe_ - step_ * failure.weight,
                   std::min(safe_, sure_part_of_goodput * goodput.rate()));
  if (safe_ < worse_than_workers * first_rate_) give_up_pacing(workers_before_, failure.start);
}

void RefusalLimit::give_up_pacing(double workers, TimePoint time) noexcept {
  stubbornness_ =
      counted_in_all_ > lasting_calms * calm_ ? 1 : std::min(2 * stubbornness_, most_stubborn);
  switch_to(false, workers, time);
}

void RefusalLimit::weigh_pacing(const Sample& failure, const Goodput& goodput) noexcept {
  if (failure.time - last_doubt_ < times_between_doubts * goodput.mean()) return;
  last_doubt_ = failure.time;
  // A limit on the workers refuses at one number of them, and a limit on the rate at any.
  const double in_flight = failure.in_flight;
  const double moved = std::abs(in_flight - std::exchange(in_flight_at_last_doubt_, in_flight));
  const double blur = blur_of_a_count * in_flight;
  const bool doubtful = paced_ ? in_flight > 1 && in_flight >= peak_success_ - blur && moved <= blur
                               : std::abs(in_flight - safe_ - 1) > blur;
  // But handlers of even length start in lumps, which a limit on the rate refuses at one size too.
  const bool unclear = !paced_ && goodput.is_even();
  doubts_ = doubtful ? doubts_ + 1 : unclear ? doubts_ + doubt_of_even_times : doubts_ / 2;
  if (paced_ && doubts_ >= doubts_for_a_switch) {
    give_up_pacing(in_flight, failure.start);
  } else if (!paced_ && doubts_ >= doubts_for_a_switch * stubbornness_ &&
             counted_ >= (in_flight > 1 ? fewest_for_a_rate : fewest_at_one_worker) &&
             failure.start > counted_since_) {
    workers_before_ = safe_;
    const double taken = rate_until(failure);
    const double recent = std::min(goodput.rate(), far_below * taken);
    first_rate_ = std::max(taken, sure_part_of_goodput * recent);
    switch_to(true, std::max(taken, recent), failure.start);
  }
}

void RefusalLimit::switch_to(bool paced, double limit, TimePoint time) noexcept {
  paced_ = paced;
  safe_ = limit;
  step_ = 1;
  raise_ = doubts_ = counted_ = counted_in_all_ = 0;
  counted_since_ = time;
}

// At a refusal a backend has no tokens saved up, so between two it cannot take more than its rate.
double RefusalLimit::rate_until(const Sample& failure) const noexcept {
  return counted_ / Seconds(std::max(failure.start - counted_since_, Duration(1))).count();
}

}  // namespace leat::detail
