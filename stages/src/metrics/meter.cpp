#include "metrics/meter.hpp"

#include <algorithm>
#include <utility>

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

/// A sample reads the clock a few times, which is then under 1% of the work.
constexpr Duration time_for_a_stride = 25us;
/// Enough that one slow item hardly moves the mean cost.
constexpr int samples_in_the_mean = 32;
/// Reports cover the last one or two of these windows. A 99th percentile needs more samples than a
/// rate does.
constexpr Duration latency_window = 5s;
constexpr Duration rate_window = 1s;

double seconds_of(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

void Meter::start(TimePoint time) noexcept {
  started_ = true;
  last_forgetting_ = older_mark_.time = newer_mark_.time = time;
}

void Meter::add_service(Duration took, std::size_t items, bool as_batch,
                        std::size_t concurrent) noexcept {
  last_cost_ = std::max(took, 0ns) / static_cast<Duration::rep>(items);
  mean_cost_ += (last_cost_ - mean_cost_) / (mean_cost_ == 0ns ? 1 : samples_in_the_mean);
  const std::size_t weight = std::max(stride_, items);
  service_.add(as_batch ? took : last_cost_, weight);
  newer_work_.seconds +=
      seconds_of(took) * static_cast<double>(weight) / static_cast<double>(items);
  newer_work_.items += static_cast<double>(weight);

  // It lengthens by steps, since one quick item says little of the next few hundred.
  const auto fitting = static_cast<std::size_t>(time_for_a_stride * concurrent /
                                                std::max({last_cost_, mean_cost_ / 2, 1ns}));
  stride_ = std::clamp<std::size_t>(fitting, 1, std::min(2 * stride_, longest_stride));
}

void Meter::add_unfinished(Duration took) noexcept {
  if (took > mean_cost_) mean_cost_ += (took - mean_cost_) / samples_in_the_mean;
}

void Meter::note_progress(TimePoint time, std::uint64_t done) noexcept {
  if (time - newer_mark_.time >= rate_window)
    older_mark_ = std::exchange(newer_mark_, {time, done});
  if (time - last_forgetting_ >= latency_window && newer_work_.items > 0) {
    last_forgetting_ = time;
    wait_.forget_older_half();
    service_.forget_older_half();
    older_work_ = std::exchange(newer_work_, {});
  }
}

void Meter::describe(StageStats& stats, std::size_t width) noexcept {
  if (!started_) return;
  const TimePoint time = stopped_ ? *stopped_ : now();
  note_progress(time, stats.done);
  stats.wait = wait_.summary();
  stats.service = service_.summary();

  if (time > older_mark_.time) {
    stats.rate =
        static_cast<double>(stats.done - older_mark_.done) / seconds_of(time - older_mark_.time);
  }
  // Little's law gives the mean number of busy workers. Under a backlog the present number counts
  // too, since a stage that is stuck has no rate.
  const double items = older_work_.items + newer_work_.items;
  double busy = items > 0 ? stats.rate * (older_work_.seconds + newer_work_.seconds) / items : 0;
  if (stats.queued > 0) busy = std::max(busy, static_cast<double>(stats.busy));
  stats.utilization = std::min(busy / static_cast<double>(width), 1.0);
}

}  // namespace leat::detail
