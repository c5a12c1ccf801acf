#pragma once

#include <limits>

#include "tuning/sample.hpp"

namespace leat::detail {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

/// How many handlers may run at once, and how many may start in a second.
struct Limits {
  double workers = unlimited;
  double rate = unlimited;
};

/// A *calm* is what must pass with no refusal between two trials of a higher limit, so that the
/// refused ones cost little.
struct Calm {
  double successes = 0;
  Seconds time{};
};

}  // namespace leat::detail
