#include "tuning/worker_limit.hpp"

#include "tuning/former_rate.hpp"

namespace leat::detail {
namespace {

/// With very few workers a calm would take for ever, so after this many mean times a part of it
/// will do.
constexpr double longest_calm = 40;
constexpr double least_of_a_calm = 0.3;

/// The raise doubles with each success for every worker, and with no fewer than this.
constexpr double fewest_for_a_doubling = 4;

/// A stale limit is first raised by this part. That doubles in this time, or in so many mean times,
/// which is long enough for a prompt refusal to come back.
constexpr double first_timed_raise = 0.25;
constexpr Seconds timed_doubling{0.4};
constexpr double times_in_a_timed_doubling = 0.6;

/// A limit is outgrown once it has been raised this many times over, and by so many workers.
constexpr double outgrown_factor = 4;
constexpr double outgrown_workers = 16;

}  // namespace

void WorkerLimit::succeed(const Sample& success, const Goodput& goodput) noexcept {
  last_success_ = success.in_flight;
  if (safe_ == unlimited) return;
  streak_ += success.weight;
  const Seconds since_cut = success.time - last_cut_;
  if (streak_ > least_of_a_calm * calm_.successes && since_cut > longest_calm * goodput.mean()) {
    raise_now();
  }
  if (streak_ > calm_.successes / 2) persists_ = false;
  if (since_cut < calm_.time) streak_ = std::min(streak_, calm_.successes - 1);
  if (streak_ < calm_.successes) return;
  const double doubling = std::max(safe_, fewest_for_a_doubling);
  raise_ = std::max(raise_, std::exp2((streak_ - calm_.successes) / doubling));
}

bool WorkerLimit::refuse(const Sample& failure, double in_flight, const Calm& calm) noexcept {
  const bool begins_burst = safe_ == unlimited || streak_ > calm_.successes / 2;
  const bool is_news = failure.start >= last_cut_;
  persists_ = !begins_burst && (persists_ || is_news);
  if (is_news) last_cut_ = failure.time;

  const double before = value();
  // That is exact for a fixed limit. If it does not help, each refusal takes a worker away.
  double after = std::min(before, failure.in_flight - 1.0);
  if (persists_) after = std::min({after, before - failure.weight, std::max(in_flight, after - 1)});
  // Only successes can lead it further down than half, so an outage does not take it to nothing.
  safe_ = std::max({after, std::min(before, std::floor(last_success_ / 2)), 1.0});
  raise_ = streak_ = 0;
  calm_ = calm;
  last_timed_raise_.reset();
  return is_news;
}

TimePoint WorkerLimit::next_timed_raise(const Goodput& goodput) const noexcept {
  if (!last_timed_raise_) {
    return Delay(std::max(FormerRate::calm_when_stale(goodput), calm_.time)).after(last_cut_);
  }
  const Seconds doubling = std::max(timed_doubling, times_in_a_timed_doubling * goodput.mean());
  return Delay(doubling).after(*last_timed_raise_);
}

void WorkerLimit::make_timed_raise(TimePoint time) noexcept {
  last_timed_raise_ = time;
  persists_ = false;
  raise_now();
  raise_ = std::max({2 * raise_, first_timed_raise * safe_, 1.0});
}

bool WorkerLimit::is_outgrown() const noexcept {
  return raise_ > outgrown_factor * safe_ + outgrown_workers;
}

}  // namespace leat::detail
