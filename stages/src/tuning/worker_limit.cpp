#include "tuning/worker_limit.hpp"

namespace leat::detail {
namespace {

/// With very few workers a calm would take for ever, so after this many mean times a part of it
/// will do.
constexpr double longest_calm = 40;
constexpr double least_of_a_calm = 0.3;

/// The raise doubles with each success for every worker, and with no fewer than this.
constexpr double fewest_for_a_doubling = 4;

/// The calm of a scar is this long, or so many mean times. It is what keeps the refusals few.
constexpr Seconds calm_of_a_scar{4};
constexpr double calm_times_of_a_scar = 6;
/// Its first raise is by this part. That doubles in this time, or in so many mean times, which is
/// long enough for a prompt refusal to come back.
constexpr double first_raise_of_a_scar = 0.25;
constexpr Seconds doubling_of_a_scar{0.4};
constexpr double doubling_times_of_a_scar = 0.6;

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
  last_hurry_.reset();
  return is_news;
}

TimePoint WorkerLimit::next_hurry(const Goodput& goodput) const noexcept {
  if (!last_hurry_) return Delay(std::max(scar_calm(goodput), calm_.time)).after(last_cut_);
  const Seconds doubling = std::max(doubling_of_a_scar, doubling_times_of_a_scar * goodput.mean());
  return Delay(doubling).after(*last_hurry_);
}

Seconds WorkerLimit::scar_calm(const Goodput& goodput) noexcept {
  return std::max(calm_of_a_scar, calm_times_of_a_scar * goodput.mean());
}

void WorkerLimit::hurry(TimePoint time) noexcept {
  last_hurry_ = time;
  persists_ = false;
  raise_now();
  raise_ = std::max({2 * raise_, first_raise_of_a_scar * safe_, 1.0});
}

bool WorkerLimit::is_outgrown() const noexcept {
  return raise_ > outgrown_factor * safe_ + outgrown_workers;
}

}  // namespace leat::detail
