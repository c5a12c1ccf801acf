#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend.hpp"

namespace tuning {

/// Prints a Markdown row for each scenario in `names`, measured on virtual time.
void print_simulated(const std::vector<std::string>& names, const std::vector<Spread>& spreads,
                     std::uint64_t seeds);

/// Prints a row for each scenario in `names`, measured on a real loop for `length` a policy.
void print_wall_clock(const std::vector<std::string>& names, Seconds length);

/// Prints workers and throughput over time, under classic and guarded tuning, as CSV.
void print_trace(const std::string& name);

}  // namespace tuning
