#include "tuning/sample.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

constexpr double pressed_utilization = 0.85;

// A half stands in for none, which keeps ratios and their logarithms finite.
double at_least_half(double count) {
  return std::max(count, 0.5);
}

}  // namespace

Sample sample_between(const Reading& from, const Reading& to, std::size_t workers) {
  return {.workers = workers,
          .seconds = std::chrono::duration<double>(to.time - from.time).count(),
          .busy_seconds = to.busy_seconds - from.busy_seconds,
          .successes = static_cast<double>(to.successes - from.successes),
          .failures = static_cast<double>(to.failures - from.failures)};
}

void accumulate(Sample& total, const Sample& later) {
  total.workers = later.workers;
  total.seconds += later.seconds;
  total.busy_seconds += later.busy_seconds;
  total.successes += later.successes;
  total.failures += later.failures;
  total.age = later.age;
}

double success_rate(const Sample& sample) {
  return static_cast<double>(sample.workers) * at_least_half(sample.successes) /
         sample.busy_seconds;
}

double success_share(const Sample& sample) {
  return at_least_half(sample.successes) / (at_least_half(sample.successes) + sample.failures);
}

double mean_latency(const Sample& sample) {
  return sample.busy_seconds / at_least_half(sample.successes + sample.failures);
}

bool pressed(const Sample& sample) {
  const double available = static_cast<double>(sample.workers) * sample.seconds;
  return available > 0 && sample.busy_seconds > pressed_utilization * available;
}

}  // namespace leat::detail
