#pragma once

#include <string_view>
#include <vector>

#include "experiment.hpp"

namespace tuning {

/// When the scenario `surge` goes from 100 to 20,000 items a second, and back.
inline constexpr Seconds surge_begins{10};
inline constexpr Seconds surge_ends{20};

const std::vector<Scenario>& scenarios();

/// Fails with `std::invalid_argument` if there is none of that name.
const Scenario& scenario_named(std::string_view name);

/// How long after the surge began items last waited over 10 ms, to the next tenth of a second.
Seconds time_to_absorb(const Outcome& surge);

/// How long after the surge ended there were last 16 workers or more.
Seconds time_to_shrink(const Outcome& surge);

}  // namespace tuning
