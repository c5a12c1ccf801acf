#pragma once

#include <cstddef>
#include <functional>

#include <leat/stages/options.hpp>

#include "world.hpp"

namespace tuning::worlds {

/// A run at one instant, summed over its stages.
struct Moment {
  double time = 0;
  double score = 0;
  std::size_t ceiling = 0;
  std::size_t busy = 0;
  std::size_t queued = 0;
};

/// What real stages score, with default options but for `rule`, on virtual time. If there is a
/// `watch`, it is called once in each service time.
double score_of_stages(const World& world, leat::Tuning rule,
                       const std::function<void(const Moment&)>& watch = {});

}  // namespace tuning::worlds
