#include "tuning/background_errors.hpp"

#include <algorithm>
#include <cmath>

namespace leat::detail {
namespace {

/// Errors come at random, so successes earn excuses somewhat faster than the share calls for, and
/// some can be saved up. Then chance uses them all up about once in a hundred failures.
constexpr double excuse_margin = 1.3;
constexpr double fewest_saved_excuses = 2;
constexpr double most_saved_excuses = 8;
/// A test can miss a share this small, so that much is always excused.
constexpr double least_excused = 0.025;
/// Under this share the errors are too rare to spoil a trial of a higher limit.
constexpr double known_share = 0.005;

/// With no evidence the share is taken to be a tenth. Most failures are not overload, and it does
/// less harm to excuse a few that are than to hold back a stage that has only just started.
constexpr double prior_failures = 0.3;
constexpr double prior_count = 3;

/// How many requests a share is taken from: enough to see 1% among the safe ones, and few enough
/// among all to see soon that the errors have stopped.
constexpr double safe_memory = 1000;
constexpr double all_memory = 300;

/// A test runs at this part of the successes' pace, which allows for the noise in that.
constexpr double test_level = 0.8;
/// It makes a start for each worker, within these bounds.
constexpr double fewest_in_a_test = 32;
constexpr double most_in_a_test = 200;
/// Tests come after as many excused failures as they have starts, and later up to so many times
/// that.
constexpr double widest_test_spacing = 8;

double test_length(const Goodput& goodput) noexcept {
  return std::clamp(goodput.in_flight(), fewest_in_a_test, most_in_a_test);
}

}  // namespace

void BackgroundErrors::Tally::add(bool failed, double memory) noexcept {
  const double kept = std::min(memory / (count + 1), 1.0);
  count = (count + 1) * kept;
  failures = (failures + (failed ? 1 : 0)) * kept;
}

double BackgroundErrors::Tally::share() const noexcept {
  return (failures + std::sqrt(failures) + prior_failures) / (count + prior_count);
}

double BackgroundErrors::share() const noexcept {
  return std::min({safe_.share(), all_.share(), 0.9});
}

bool BackgroundErrors::is_known_to_exist() const noexcept {
  return safe_.failures > 1 + known_share * safe_.count;
}

double BackgroundErrors::most_excuses() const noexcept {
  return std::min(fewest_saved_excuses + 100 * share(), most_saved_excuses);
}

void BackgroundErrors::start(const Sample& start, const Goodput& goodput) {
  const Seconds gap = (start.time - std::exchange(last_start_, start.time)) / double(start.weight);
  const bool by_chance = attention_-- > 0 && gap.count() * goodput.rate() >= 1 &&
                         start.in_flight <= std::max(goodput.in_flight(), 1.0);
  const bool by_test = testing() && start.in_flight <= test_limits_.workers &&
                       gap.count() * test_limits_.rate >= test_level;
  if (testing()) --test_starts_left_;
  if (by_chance || by_test) safe_starts_.emplace(start.time, start.in_flight);
}

bool BackgroundErrors::end(const Sample& end, bool steady) noexcept {
  const bool safe = safe_starts_.erase({end.start, end.in_flight}) > 0 && steady;
  if (end.kind == Sample::Kind::cancelled) return false;
  const bool failed = end.kind == Sample::Kind::failed;
  all_.add(failed, all_memory);
  if (safe) safe_.add(failed, safe_memory);
  if (failed) {
    attention_ = safe_memory;
  } else if (excuses_ < most_saved_excuses) {
    const double earned =
        end.weight * std::max(excuse_margin * share() / (1 - share()), least_excused);
    excuses_ = std::min(excuses_ + earned, most_excuses());
  }
  return safe;
}

bool BackgroundErrors::excuse(const Sample& failure, bool in_trial) noexcept {
  if (excuses_ < 1 || (in_trial && !is_known_to_exist())) return false;
  excuses_ -= failure.weight;
  ++excused_since_test_;
  return true;
}

bool BackgroundErrors::is_test_due(const Goodput& goodput) const noexcept {
  return excused_since_test_ >= test_spacing_ * test_length(goodput);
}

void BackgroundErrors::begin_test(const Goodput& goodput) noexcept {
  test_limits_ = {.workers = std::max(std::floor(test_level * goodput.in_flight()), 1.0),
                  .rate = test_level * goodput.rate()};
  test_starts_left_ = std::ceil(test_length(goodput));
  excused_since_test_ = 0;
  test_spacing_ = std::min(2 * test_spacing_, widest_test_spacing);
  // The share may have changed, so what was seen before counts for no more than a few tests.
  safe_.add(false, 4 * test_starts_left_);
}

}  // namespace leat::detail
