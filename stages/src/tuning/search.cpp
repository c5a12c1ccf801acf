#include "tuning/search.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

using std::chrono::nanoseconds;

// Anything shorter measures the kernel's scheduler rather than the backend.
constexpr nanoseconds shortest_trial = std::chrono::milliseconds(32);

constexpr nanoseconds shortest_slot(1U << 27U);  // 134 ms.
constexpr double rounds_in_a_slot = 10;

// Slots are powers of two, so that stages which see about the same latency get the same slots.
nanoseconds slot_length(double latency) {
  const std::chrono::duration<double> needed(rounds_in_a_slot * latency);
  nanoseconds length = shortest_slot;
  while (length < needed) length *= 2;
  return length;
}

}  // namespace

Search::Search(const Bracket& bracket) : bracket_(bracket), workers_(bracket.best()) {
  restart(bracket);
}

void Search::restart(const Bracket& bracket) {
  bracket_ = bracket;
  workers_ = bracket_.best();
  rest_ = 0;
  judge_.compare(bracket_.best(), bracket_.challenger());
  discard();
}

void Search::discard() {
  trial_.reset();
  judge_.forget();
}

void Search::observe(const Reading& reading) {
  if (!trial_) {
    trial_.emplace(reading, workers_, reading.time + shortest_trial);
    return;
  }
  const std::optional<Sample> sample = trial_->observe(reading);
  // Doubling a ceiling that is about to clear the backlog would only leave idle workers behind.
  const bool enough = bracket_.hurried() && workers_ == bracket_.higher() && trial_->catching_up();
  if (judge_.harmful(trial_->so_far())) {
    follow({.higher_won = false, .slope = -1, .loss = 1});
    begin_next_trial(reading);
    reason_ = "more workers did harm";
  } else if (sample && pressed(*sample) && !enough) {
    weigh(*sample);
    begin_next_trial(reading);
  } else if (sample) {
    // The load was the limit, so the trial says nothing about the ceiling, which can stay.
    trial_.emplace(reading, workers_, reading.time + shortest_trial);
  }
}

std::uint64_t Search::completions_until_reading() const {
  return trial_ ? trial_->completions_until_reading() : 1;
}

std::optional<nanoseconds> Search::time_until_reading() const {
  if (!trial_) return std::nullopt;
  const std::optional<nanoseconds> end = trial_->time_until_end();
  if (workers_ == bracket_.lower()) return end;
  // Harm may take the form of no completions at all.
  const std::chrono::duration<double> elapsed(trial_->so_far().seconds);
  const auto check = std::max(shortest_trial, std::chrono::round<nanoseconds>(elapsed / 2));
  return std::min(end.value_or(check), check);
}

void Search::weigh(const Sample& sample) {
  if (sample.workers == bracket_.best()) typical_ = sample;
  if (rest_ > 0) {
    --rest_;
    // Only the end of a rest is recent enough to compare with.
    judge_.compare(bracket_.best(), bracket_.challenger());
  }
  if (!judge_.add(sample)) {
    rest_ = 0;
    bracket_.reopen(sample.workers);
    judge_.compare(bracket_.best(), bracket_.challenger());
  } else if (const std::optional<Verdict> verdict = judge_.decide()) {
    follow(*verdict);
  }
  // Again, since its ceiling may have just become the best.
  if (sample.workers == bracket_.best()) typical_ = sample;
}

void Search::follow(const Verdict& verdict) {
  rest_ = bracket_.advance(verdict, judge_.error(typical_));
  judge_.compare(bracket_.best(), bracket_.challenger());
}

// Near the peak, the clock says which ceiling runs: the lower in even slots and the higher in odd
// ones. Stages on one backend therefore rise and fall together, and each measures what more
// workers do to the backend. Taking turns, each would see only that it gains at the others' cost.
void Search::begin_next_trial(const Reading& reading) {
  std::size_t next = workers_ == bracket_.challenger() ? bracket_.best() : bracket_.challenger();
  nanoseconds end = reading.time + shortest_trial;
  if (!bracket_.hurried()) {
    const nanoseconds length = slot_length(mean_latency(typical_));
    const auto slot = (reading.time + (length / 2)) / length;
    next = slot % 2 == 0 ? bracket_.lower() : bracket_.higher();
    end = (slot + 1) * length;
  }
  if (rest_ > 0) next = bracket_.best();

  if (next == bracket_.best()) {
    reason_ = "the best so far";
  } else {
    reason_ = next > bracket_.best() ? "trying more workers" : "trying fewer workers";
  }
  if (trial_ && next == workers_) {
    trial_->repeat(end);
  } else {
    trial_.emplace(reading, next, end);
  }
  workers_ = next;
}

}  // namespace leat::detail
