#include "tuning/latency_model.hpp"

#include <algorithm>
#include <cmath>

#include "tuning/latency_curves.hpp"

namespace leat::detail {
namespace {

// What may happen between two measurements. A jump of the level is the likelier change, so that a
// hiccup does not cost the stage what it knows of the knee.
constexpr double knee_moves = 0.001;
constexpr double level_jumps = 0.01;
constexpr double outliers = 0.01;
/// A jump, or an outlier, is by a factor of about three.
constexpr double jump_variance = 1.5;
/// Otherwise the level wanders by a third of a percent.
constexpr double level_drift = 0.00001;

/// A knee that moves goes by about a factor of two: from where it was, or in this part of the cases
/// from the present load, since one that had not been seen may have come down to that.
constexpr double move_width = 0.7;
constexpr double moves_to_the_load = 0.2;
/// In these parts of the cases it goes anywhere, and changes its shape.
constexpr double moves_anywhere = 0.05;
constexpr double shape_changes = 0.1;

/// At first, a backend is as likely to have no knee in reach as one in any given two doublings.
constexpr double no_knee_weight = 20;

/// The misfit starts at 5%, is learned over some dozens of cohorts, and stays at about half a step
/// or more, since no candidate's knee is exact. One surprise adds only so many times the noise.
constexpr double first_misfit = 0.003;
constexpr double misfit_memory = 30;
constexpr double least_misfit = 0.0002;
constexpr double greatest_surprise = 3.5;

/// A number in flight, as whole steps and a fraction of one.
struct Position {
  explicit Position(double log_in_flight) noexcept
      : steps(static_cast<int>(log_in_flight / log_of_a_step)),
        fraction(log_in_flight / log_of_a_step - steps) {}
  int steps;
  double fraction;
};

/// Where on each shape of curve a measurement lies.
std::vector<Position> positions_of(const Measurement& measurement) {
  std::vector<Position> positions;
  for (const CurveShape& shape : curve_shapes()) {
    const double change = shape.later_weight() * measurement.later_change;
    positions.emplace_back(std::max(measurement.log_in_flight + change, 0.0));
  }
  return positions;
}

/// Student's t with 15 degrees of freedom, but for a constant. It forgives more than the normal
/// density does, and needs no exponential. `precision` is the inverse of the variance.
double density(double error, double precision) noexcept {
  const double base = 1 + error * error * precision * (1.0 / 15);
  const double fourth = base * base * base * base;
  return std::sqrt(precision) / (fourth * fourth);
}

/// Merges the ways in which a candidate could explain a measurement into one estimate.
class Explanations {
 public:
  /// `seen` is the level that the measurement shows, if the candidate's curve is right.
  explicit Explanations(double seen) noexcept : seen_(seen) {}

  /// Returns how likely this explanation is. `noise` is the measurement's part of `variance`.
  double add(double prior, double level, double variance, double noise) noexcept {
    const double precision = 1 / variance;
    const double likelihood = prior * density(seen_ - level, precision);
    const double kept = noise * precision;
    const double offset = (level - seen_) * kept;
    total_ += likelihood;
    offsets_ += likelihood * offset;
    squares_ += likelihood * (offset * offset + (variance - noise) * kept);
    return likelihood;
  }

  [[nodiscard]] double likelihood() const noexcept { return total_; }
  [[nodiscard]] double level() const noexcept { return seen_ + offsets_ / total_; }
  [[nodiscard]] double variance() const noexcept {
    return std::max(squares_ - offsets_ * offsets_ / total_, 0.0) / total_;
  }

 private:
  double seen_;
  /// Never zero, so that a candidate can always come back.
  double total_ = 1e-150;
  double offsets_ = 0;
  double squares_ = 0;
};

/// Spreads each weight over its neighbours, falling off exponentially on both sides.
void blur(std::vector<double>& weights) {
  const double fall = std::exp(-log_of_a_step / move_width);
  for (std::size_t index = 1; index < weights.size(); ++index) {
    weights[index] += fall * weights[index - 1];
  }
  for (std::size_t index = weights.size() - 1; index > 0; --index) {
    weights[index - 1] += fall * weights[index];
  }
  for (double& weight : weights) weight *= (1 - fall) * (1 - fall);
}

}  // namespace

// The last knee is far enough above the highest ceiling to stand for none at all.
LatencyModel::LatencyModel(std::size_t highest) noexcept
    : knees_(Position(std::log(4 * static_cast<double>(highest))).steps + 1),
      best_(static_cast<double>(highest)),
      misfit_(first_misfit) {}

void LatencyModel::begin(const Measurement& measurement) {
  const std::vector<Position> positions = positions_of(measurement);
  const auto& shapes = curve_shapes();
  const double total = (knees_ - 1 + no_knee_weight) * static_cast<double>(shapes.size());
  for (std::size_t shape = 0; shape < shapes.size(); ++shape) {
    const Position at = positions[shape];
    for (int knee = 0; knee < knees_; ++knee) {
      candidates_.push_back(
          {.shape = shape,
           .knee = knee,
           .probability = (knee == knees_ - 1 ? no_knee_weight : 1) / total,
           .level = measurement.log_seconds - shapes[shape].rise(at.steps - knee, at.fraction),
           .variance = measurement.variance + misfit_});
    }
  }
}

LatencyModel::Move LatencyModel::expected_move(int present_step) const {
  const auto& shapes = curve_shapes();
  const auto index_of = [this](int knee) {
    return static_cast<std::size_t>(std::clamp(knee, 0, knees_ - 1));
  };
  Move move{
      .to_shape = std::vector(shapes.size(), shape_changes / static_cast<double>(shapes.size())),
      .to_knee = std::vector(static_cast<std::size_t>(knees_), 0.0)};
  move.to_knee[index_of(present_step)] = moves_to_the_load;
  for (const Candidate& each : candidates_) {
    move.to_shape[each.shape] += (1 - shape_changes) * each.probability;
    move.to_knee[index_of(each.knee + shapes[each.shape].best())] +=
        (1 - moves_to_the_load) * each.probability;
    move.level += each.probability * each.level;
    move.variance += each.probability * (each.variance + each.level * each.level);
  }
  move.variance = std::max(move.variance - move.level * move.level, 0.0);
  blur(move.to_knee);
  for (double& weight : move.to_knee) weight += moves_anywhere / knees_;
  return move;
}

void LatencyModel::learn(const Measurement& measurement) {
  if (!has_learned()) {
    begin(measurement);
    return choose();
  }
  const auto& shapes = curve_shapes();
  const std::vector<Position> positions = positions_of(measurement);
  const Move move = expected_move(positions.front().steps);
  const double noise = measurement.variance + misfit_;
  double total = 0;
  double unexplained = 0;
  for (Candidate& each : candidates_) {
    const Position at = positions[each.shape];
    const double seen =
        measurement.log_seconds - shapes[each.shape].rise(at.steps - each.knee, at.fraction);
    const double variance = each.variance + level_drift + noise;
    const double moves_here =
        knee_moves * move.to_shape[each.shape] * move.to_knee[static_cast<std::size_t>(each.knee)];

    Explanations explanations(seen);
    const double unchanged = explanations.add(each.probability, each.level, variance, noise);
    const double widened = variance + jump_variance;
    explanations.add(each.probability * level_jumps, each.level, widened, noise);
    explanations.add(each.probability * outliers, each.level, widened, noise + jump_variance);
    explanations.add(moves_here, move.level, move.variance + noise, noise);

    unexplained += unchanged * ((seen - each.level) * (seen - each.level) - variance);
    each.probability = explanations.likelihood();
    each.level = explanations.level();
    each.variance = explanations.variance();
    total += each.probability;
  }
  for (Candidate& each : candidates_) each.probability /= total;
  misfit_ += std::min(unexplained / total, greatest_surprise * noise) / misfit_memory;
  misfit_ = std::max(misfit_, least_misfit);
  choose();
}

double LatencyModel::log_seconds_at(double in_flight) const noexcept {
  const auto& shapes = curve_shapes();
  const Position at(std::log(in_flight));
  double mean = 0;
  for (const Candidate& each : candidates_) {
    mean += each.probability *
            (each.level + shapes[each.shape].rise(at.steps - each.knee, at.fraction));
  }
  return mean;
}

double LatencyModel::worth(double workers) const noexcept {
  const auto& shapes = curve_shapes();
  const Position at(std::log(workers));
  double mean = 0;
  for (const Candidate& each : candidates_) {
    mean += each.probability * shapes[each.shape].worth(at.steps - each.knee, at.fraction);
  }
  return mean;
}

// The worth of every curve has one peak, and so has their mean. That is seldom far from the last.
void LatencyModel::choose() noexcept {
  const double most = std::exp((knees_ - 1) * log_of_a_step);
  double best_worth = worth(best_);
  for (const double way : {1.0, -1.0}) {
    while (true) {
      const double next = best_ + way * std::max(std::round(best_ * log_of_a_step / 2), 1.0);
      if (next < 1 || next > most) break;
      const double next_worth = worth(next);
      if (next_worth <= best_worth) break;
      best_ = next;
      best_worth = next_worth;
    }
  }
}

double LatencyModel::regret(double demand) const noexcept {
  const auto& shapes = curve_shapes();
  const int most = Position(std::log(demand)).steps;
  const int chosen = std::min(Position(std::log(best_) + log_of_a_step / 2).steps, most);
  double regret = 0;
  for (const Candidate& each : candidates_) {
    const CurveShape& shape = shapes[each.shape];
    const int ideal = std::clamp(each.knee + shape.best(), 0, most);
    const double loss = shape.worth(ideal - each.knee) - shape.worth(chosen - each.knee);
    regret += each.probability * std::min(loss, 1.0);
  }
  return regret;
}

}  // namespace leat::detail
