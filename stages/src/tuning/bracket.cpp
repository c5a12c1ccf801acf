#include "tuning/bracket.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace leat::detail {
namespace {

constexpr double longest_step = std::numbers::ln2;
constexpr double least_step = 0.04;
constexpr double long_step = 0.3;

// A challenge that costs less than this is no reason for a shorter one, which is harder to judge.
constexpr double negligible_loss = 0.03;

// The share of throughput that challenges may cost once the peak is found.
constexpr double challenge_budget = 0.02;
constexpr double longest_rest = 32;  // In trials.

// A step much shorter than the error of a trial would take too many trials to judge.
double shortest_step(double error) {
  return std::clamp(2 * error, least_step, long_step);
}

// Near the peak, part of a step is on either side of it, and the slope is between these.
bool steep(const Verdict& verdict) {
  return verdict.slope > 0.8 || verdict.slope < -0.2;
}

// A gentle rise earns no longer step: it may be a gain at the cost of other stages on the backend.
double acceleration(const Verdict& verdict) {
  if (steep(verdict)) return 2;
  return verdict.higher_won ? 1 : 1.5;
}

}  // namespace

Bracket::Bracket(std::size_t best, Way way, std::size_t lowest, std::size_t highest)
    : lowest_(lowest), highest_(highest), best_(best), way_(way), step_(longest_step) {
  pick_challenger();
}

int Bracket::advance(const Verdict& verdict, double error) {
  const double shortest = shortest_step(error);
  const bool was_close = step_ < 1.5 * shortest || higher() - lower() == 1;
  const bool first = streak_ == 0;
  const std::size_t winner = verdict.higher_won ? higher() : lower();
  streak_ = winner == best_ ? std::min(streak_, 0) - 1 : std::max(streak_, 0) + 1;
  best_ = winner;
  way_ = verdict.higher_won ? Way::up : Way::down;

  // The first defence says nothing of how near the peak is, with one side still unseen.
  const bool overshot = streak_ < 0 && !first && verdict.loss > negligible_loss;
  if (overshot || at_limit()) {
    step_ /= 2;
  } else if (streak_ >= 2) {
    step_ *= acceleration(verdict);
  }
  step_ = std::clamp(step_, shortest, longest_step);
  const bool far = hurried_ ? steep(verdict) || way_ == Way::down : steep(verdict) && streak_ >= 2;
  hurried_ = far && step_ >= long_step && !overshot && !at_limit();

  // The peak is found once the best has beaten a near neighbour on each side.
  const bool at_peak = was_close && (at_limit() || (streak_ < 0 && streak_ % 2 == 0));
  const double loss = verdict.loss + std::exchange(last_loss_, verdict.loss);
  pick_challenger();
  return at_peak ? static_cast<int>(std::min(loss / challenge_budget, longest_rest)) : 0;
}

void Bracket::reopen(std::size_t best) {
  *this = Bracket(best, Way::up, lowest_, highest_);
}

bool Bracket::at_limit() const {
  return best_ == (way_ == Way::up ? highest_ : lowest_);
}

void Bracket::pick_challenger() {
  if (at_limit()) way_ = way_ == Way::up ? Way::down : Way::up;
  const double change = std::expm1(way_ == Way::up ? step_ : -step_) * static_cast<double>(best_);
  const auto gap = static_cast<std::size_t>(std::max(1.0, std::round(std::abs(change))));
  challenger_ = way_ == Way::up ? best_ + std::min(gap, highest_ - best_)
                                : best_ - std::min(gap, best_ - lowest_);
}

}  // namespace leat::detail
