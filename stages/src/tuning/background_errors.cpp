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
/// Where most requests fail, runs of failures are as much longer as the odds of one are higher.
constexpr double saved_for_the_odds = 16;
/// A test can miss a share this small, so that much is always excused.
constexpr double least_excused = 0.025;
/// Under this share the errors are too rare to spoil a trial of a higher limit.
constexpr double known_share = 0.005;

/// Beyond this it is an outage.
constexpr double greatest_share = 0.95;

/// Prompt failures end before the successes that started with them, by up to this part of a round.
constexpr double early_part = 0.5;

/// A share is taken this many standard errors above what was seen.
constexpr double safe_doubt = 1.5;
/// With no evidence the share is taken to be a tenth. Most failures are not overload, and it does
/// less harm to excuse a few that are than to hold back a stage that has only just started.
constexpr double prior_failures = 0.3;
constexpr double prior_count = 3;

/// How many requests a share is taken from: enough to see 1% among the safe ones, and few enough
/// among all to see soon that the errors have stopped.
constexpr double safe_memory = 1000;
constexpr double all_memory = 300;

/// A start replaces a success within this part of the typical time, which leaves others little
/// chance to take the place.
constexpr double replacement_part = 0.01;
/// With no more than this many, their share is mostly the prior and can contradict nothing.
constexpr double fewest_replacements = 16;

/// A start is safe at this part of the successes' pace, which allows for the noise in that, and a
/// test runs a little lower still.
constexpr double safe_level = 0.85;
constexpr double test_level = 0.75;
/// It makes a start for each worker and enough to see a few background errors, within these bounds.
constexpr double failures_in_a_test = 6;
constexpr double fewest_in_a_test = 32;
constexpr double most_in_a_test = 200;
/// At a low rate that could take minutes, so it ends after this long, or so many mean times.
constexpr Seconds longest_test{5};
constexpr double longest_test_times = 30;
/// The first comes after this many failures. Later ones wait for as many more as they have starts,
/// and then for up to so many times that, so that they cost about 1% in the end.
constexpr double first_test_after = 16;
constexpr double widest_test_spacing = 8;

}  // namespace

void BackgroundErrors::Tally::add(bool failed, double memory) noexcept {
  const double kept = std::min(memory / (count + 1), 1.0);
  count = (count + 1) * kept;
  failures = (failures + (failed ? 1 : 0)) * kept;
}

double BackgroundErrors::Tally::share() const noexcept {
  return (failures + safe_doubt * std::sqrt(failures) + prior_failures) / (count + prior_count);
}

double BackgroundErrors::Tally::least_share() const noexcept {
  return (failures - safe_doubt * std::sqrt(failures)) / (count + prior_count);
}

double BackgroundErrors::share() const noexcept {
  return std::min({surest().share(), all_.share(), greatest_share});
}

bool BackgroundErrors::do_others_cause_refusals() const noexcept {
  return replacements_.count > fewest_replacements && safe_.least_share() > replacements_.share();
}

const BackgroundErrors::Tally& BackgroundErrors::surest() const noexcept {
  return do_others_cause_refusals() ? replacements_ : safe_;
}

bool BackgroundErrors::is_known_to_exist() const noexcept {
  return surest().failures > 1 + known_share * surest().count;
}

double BackgroundErrors::most_excuses(const Goodput& goodput) const noexcept {
  const double early = is_known_to_exist() ? early_part * share() * goodput.in_flight() : 0;
  const double odds = is_known_to_exist() ? share() / (1 - share()) : 0;
  return early + std::min(fewest_saved_excuses + 100 * share(),
                          std::max(most_saved_excuses, saved_for_the_odds * odds));
}

void BackgroundErrors::start(const Sample& start, const Goodput& goodput) {
  const Seconds gap = (start.time - std::exchange(last_start_, start.time)) / double(start.weight);
  const bool attentive = attention_-- > 0;
  const bool by_chance = attentive && safe_level * gap.count() * goodput.rate() >= 1 &&
                         start.in_flight <= std::max(safe_level * goodput.in_flight(), 1.0);
  const bool by_test = testing() && start.in_flight <= test_limits_.workers &&
                       safe_level * gap.count() * test_limits_.rate >= test_level;
  if (testing()) test_starts_left_ = start.time < test_ends_ ? test_starts_left_ - 1 : 0;
  const std::optional<TimePoint> vacated = std::exchange(vacated_, std::nullopt);
  const bool replaces = vacated && start.time - *vacated <= replacement_part * goodput.typical();
  const Start kind{.is_safe = by_chance || by_test, .is_replacement = attentive && replaces};
  if (kind.is_safe || kind.is_replacement) {
    watched_.emplace(std::pair(start.time, start.in_flight), kind);
  }
}

bool BackgroundErrors::end(const Sample& end, bool steady, const Goodput& goodput) noexcept {
  const auto watched = watched_.extract({end.start, end.in_flight});
  const Start kind = watched ? watched.mapped() : Start();
  const bool safe = kind.is_safe && steady;
  if (end.kind == Sample::Kind::cancelled) return false;
  const bool failed = end.kind == Sample::Kind::failed;
  all_.add(failed, all_memory);
  if (safe) safe_.add(failed, safe_memory);
  if (kind.is_replacement) replacements_.add(failed, all_memory);
  if (failed) {
    attention_ = safe_memory;
    ++failures_since_test_;
  } else {
    vacated_ = end.time;
    const double earned =
        end.weight * std::max(excuse_margin * share() / (1 - share()), least_excused);
    excuses_ = std::min(excuses_ + earned, most_excuses(goodput));
  }
  return safe && !do_others_cause_refusals();
}

bool BackgroundErrors::excuse(const Sample& failure, bool in_trial) noexcept {
  const bool tested = test_spacing_ > 0;
  if (excuses_ < 1 || (in_trial && tested && !is_known_to_exist())) return false;
  excuses_ -= failure.weight;
  return true;
}

double BackgroundErrors::test_length(const Goodput& goodput) const noexcept {
  const double enough = std::max(goodput.in_flight(), failures_in_a_test / all_.share());
  return std::clamp(enough, fewest_in_a_test, most_in_a_test);
}

bool BackgroundErrors::is_test_due(const Goodput& goodput) const noexcept {
  return failures_since_test_ >= first_test_after + test_spacing_ * test_length(goodput);
}

void BackgroundErrors::begin_test(const Goodput& goodput, double in_flight) noexcept {
  test_limits_ = {
      .workers = std::max(std::floor(test_level * std::max(goodput.in_flight(), in_flight)), 1.0),
      .rate = test_level * goodput.rate()};
  test_starts_left_ = std::ceil(test_length(goodput));
  test_ends_ =
      Delay(std::max(longest_test, longest_test_times * goodput.mean())).after(last_start_);
  failures_since_test_ = 0;
  test_spacing_ = std::min(2 * test_spacing_ + 1, widest_test_spacing);
  // The share may have changed, so what was seen before counts for no more than a few tests.
  safe_.add(false, 4 * test_starts_left_);
}

}  // namespace leat::detail
