#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <leat/stages/options.hpp>

#include "world.hpp"

namespace tuning::worlds {

struct Result {
  World world;
  std::size_t best_pool = 0;
  /// Of the best fixed pool's score.
  double percent = 0;
};

struct Summary {
  /// Over all worlds, with each counted as 100 at most and as 0 at least.
  double mean = 0;
  double fifth_percentile = 0;
  double percent_under_80 = 0;
};

/// Runs the worlds of `count` seeds from `first` on every core, and gives them worst first. It
/// leaves out those in which no fixed pool gets a tenth of the usual rate.
std::vector<Result> survey(std::uint64_t first, std::size_t count, Setup setup, leat::Tuning rule);
Summary summarize(const std::vector<Result>& results);

/// Prints the summary, and the worst worlds.
void print_survey(const std::vector<Result>& results, std::size_t worst);
/// Prints one world's course as CSV, with the supervisor's debug log among it as comments.
void print_replay(const World& world, leat::Tuning rule);

}  // namespace tuning::worlds
