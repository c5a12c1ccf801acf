#include "tuning/trial.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

constexpr std::uint64_t fewest_rounds = 2;
constexpr std::uint64_t fewest_successes = 32;

}  // namespace

Trial::Trial(const Reading& start, std::size_t workers, std::chrono::nanoseconds end)
    : workers_(workers), end_(end), start_(start), last_(start) {
  plan_reading();
}

void Trial::repeat(std::chrono::nanoseconds end) {
  end_ = end;
  window_ = last_;
  plan_reading();
}

std::optional<Sample> Trial::observe(const Reading& reading) {
  last_ = reading;
  std::optional<Sample> sample;
  if (!window_ && settled()) {
    window_ = reading;
    // A stage that stood idle meanwhile has not settled under this ceiling at all.
    if (!pressed(so_far())) sample = so_far();
  } else if (window_ && reading.time >= end_ && counted_enough(*window_)) {
    sample = sample_between(*window_, reading, workers_);
    sample->age = static_cast<double>(completions(reading) - completions(start_)) /
                  static_cast<double>(workers_);
  }
  plan_reading();
  return sample;
}

std::uint64_t Trial::completions_until_reading() const {
  return due_ - completions(last_);
}

std::optional<std::chrono::nanoseconds> Trial::time_until_end() const {
  if (last_.time >= end_) return std::nullopt;
  return end_ - last_.time;
}

// One round to finish what was in flight, and one for the backend to feel the new ceiling.
bool Trial::settled() const {
  const std::uint64_t passed = completions(last_) - completions(start_);
  return passed >= std::max(start_.busy, workers_) + workers_ &&
         last_.time - start_.time >= (end_ - start_.time) / 4;
}

bool Trial::counted_enough(const Reading& window) const {
  return completions(last_) >= due_ &&
         completions(last_) - completions(window) >= fewest_rounds * workers_ &&
         last_.successes - window.successes >= fewest_successes;
}

// Readings come every round at first, when a harmful ceiling has to be caught. Then they thin out,
// so that even the fastest stage pays for only a few dozen in a trial.
void Trial::plan_reading() {
  const std::uint64_t origin = completions(window_.value_or(start_));
  const std::uint64_t rounds = (completions(last_) - origin) / workers_;
  const std::uint64_t more = last_.time < end_ ? 1 + (rounds / 4) : 1;
  due_ = origin + ((rounds + more) * workers_);
}

}  // namespace leat::detail
