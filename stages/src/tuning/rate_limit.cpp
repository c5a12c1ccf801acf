#include "tuning/rate_limit.hpp"

#include <algorithm>
#include <utility>

#include "tuning/former_rate.hpp"

namespace leat::detail {
namespace {

/// The margins, as logarithms: at the start, and at the least and the most.
constexpr double first_margin = 0.3;
constexpr double least_margin = 0.06;
constexpr double most_margin = 1.4;
/// A refusal within this part of the climb shows that the last cut was too small.
constexpr double early_climb = 0.3;
constexpr double margin_growth = 2;
/// Otherwise the next cut takes back this part of the climb, and at most this much.
constexpr double part_taken_back = 0.5;
constexpr double most_taken_back = 0.5;

/// At its fastest it doubles in this time, in this many mean times, and in this many starts. That
/// is long enough for a prompt refusal to come back.
constexpr double quickest_doubling = 0.1;
constexpr double times_in_a_doubling = 0.6;
constexpr double starts_in_a_doubling = 2;

/// A calm is longer than the second in which many backends count requests.
constexpr double shortest_calm = 1.2;
constexpr double fewest_times_in_a_calm = 20;

/// A limit that something else keeps the stage well under was not what the backend refused.
constexpr double most_above_use = 1.5;
/// A gap of this much is more than the lag of the mean during a climb.
constexpr double far_above_use = 3;
/// The rate in use is a mean over this many starts, and at least this many seconds. A gap of more
/// than so many starts is a pause in the work.
constexpr double gap_memory = 8;
constexpr double gap_memory_time = 0.5;
constexpr double longest_start_gap = 1000;
/// The number of starts that still wait for an answer is only known to within this part.
constexpr double answer_blur = 0.25;

/// A rate under this part of another is lower by more than a margin, or than chance.
constexpr double clear_fall = 0.75;
/// One change of the backend's limit can look like two falls.
constexpr double falls_of_a_futile_limit = 2.5;
/// So that changes which are far apart do not add up.
constexpr double calms_that_undo_a_fall = 8;
/// A rate that is low already has little room to fall. Cuts that keep coming after only a few
/// successes say the same, if more faintly.
constexpr double hardly_any_calm = 0.03;
constexpr double fall_for_no_calm = 0.1;

/// Saved-up tokens let a rate go far before it is refused, but not this many times as far.
constexpr double outgrown_rate = 1000;

}  // namespace

RateLimit::RateLimit(double guess, const Calm& calm, TimePoint time) noexcept
    : base_(guess),
      margin_(first_margin),
      calm_(calm),
      refused_start_(time),
      last_cut_(time),
      gap_(1 / guess),
      last_start_(time),
      last_held_back_(time) {}

void RateLimit::start(const Sample& start, bool held_back, bool is_stale,
                      const Goodput& goodput) noexcept {
  const double rate = value();
  const Seconds gap = (start.time - std::exchange(last_start_, start.time)) / double(start.weight);
  const double memory = std::max(gap_memory, gap_memory_time * rate / start.weight);
  gap_ += (std::min(gap, Seconds(longest_start_gap / rate)) - gap_) / memory;
  unrefused_ += start.weight;
  // A rate that holds nothing back has not been put to the test.
  if (!held_back) return;
  // But a calm that is to keep refusals far apart in time is served by a lull as well.
  if (start.time - std::exchange(last_held_back_, start.time) > calm_.time) calm_.time = {};

  const double mean = goodput.mean().count();
  double calm = std::max({calm_.successes / rate, shortest_calm, fewest_times_in_a_calm * mean});
  if (is_stale) calm = std::min(calm, FormerRate::calm_when_stale(goodput).count());
  calm = std::max(calm, calm_.time.count());
  // At the least margin, the climb back to the refused rate takes one calm.
  const double distance = std::max(margin_, rise_);
  const double doubling =
      std::max({quickest_doubling, times_in_a_doubling * mean, starts_in_a_doubling / rate});
  const double speed =
      std::min(distance * distance / (least_margin * calm), std::log(2) / doubling);
  rise_ += speed * start.weight / rate;
}

bool RateLimit::refuse(const Sample& failure, const Calm& calm) noexcept {
  if (failure.start >= refused_start_) unrefused_ -= failure.weight;
  // The starts that followed this one have not been answered yet.
  const double unanswered =
      value() * Seconds(std::max(last_start_ - failure.start, Duration())).count();
  const double taken = unrefused_ - unanswered;
  // A backend that takes nothing is down, or has a window to wait out. No rate would suit it.
  if (failure.start < last_cut_ || taken < 0.5 + answer_blur * unanswered) return false;

  persists_ = rise_ < early_climb * margin_;
  const double refused = std::min(value(), std::max(most_above_use / gap_.count(), base_));
  const double margin =
      persists_ ? margin_growth * margin_
                : std::min(part_taken_back * std::log(refused / base_), most_taken_back);
  // At a refusal a backend has no tokens saved up, so between two it takes no more than its rate.
  const double proven =
      taken / Seconds(std::max(failure.start - refused_start_, Duration(1))).count();
  count_falls(refused, proven, taken / calm.successes);
  const double widest = std::min(std::log(refused / proven) + least_margin / 2, most_margin);
  margin_ = std::max(std::min(margin, widest), least_margin);
  base_ = refused * std::exp(-margin_);
  rise_ = 0;
  calm_ = calm;
  last_held_back_ = failure.time;
  unrefused_ = unanswered;
  refused_start_ = failure.start;
  last_cut_ = failure.time;
  return true;
}

// Cuts towards a real limit lose no successes, so the rate that gets through falls only when the
// backend changes. If each cut takes successes with it, the refusals come at any rate.
void RateLimit::count_falls(double refused, double proven, double calms) noexcept {
  const bool has_fallen = refused < clear_fall * proven_;
  falls_ = std::max(falls_ - calms / calms_that_undo_a_fall, 0.0) + (has_fallen ? 1 : 0);
  if (calms < hardly_any_calm) falls_ += fall_for_no_calm;
  proven_ = has_fallen ? proven : std::max(proven_, proven);
}

bool RateLimit::is_futile() const noexcept {
  return falls_ >= falls_of_a_futile_limit;
}

bool RateLimit::is_in_use() const noexcept {
  return value() * gap_.count() < far_above_use;
}

bool RateLimit::is_outgrown() const noexcept {
  return rise_ > std::log(outgrown_rate);
}

}  // namespace leat::detail
