#pragma once

#include <cstddef>

#include "world.hpp"

namespace tuning::worlds {

struct Reference {
  std::size_t workers = 0;
  double score = 0;
};

/// What a fixed pool of `workers` scores. It is a plain model, with nothing of leat in it, that
/// passes over the calls which have used half of their time.
double score_of_fixed_pool(const World& world, std::size_t workers);

/// The best of the pools up to a stage's default `max_workers`, chosen with hindsight.
Reference best_fixed_pool(const World& world);

}  // namespace tuning::worlds
