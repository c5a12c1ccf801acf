#pragma once

#include "backend.hpp"

namespace tuning {

/// Prints the throughput of a stage on threads that reads and writes one SQLite database, for
/// fixed counts and for each tuning. Each runs for `length`, but guarded for ten times that,
/// since spare threads are retired only at scans.
void print_sqlite(Seconds length);

/// The same for a handler that only computes, for about 100 microseconds an item.
void print_compute(Seconds length);

}  // namespace tuning
