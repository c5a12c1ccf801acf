#pragma once

#include "backend.hpp"

namespace tuning {

/// Prints the throughput of a stage whose transactions fight over a few rows of a PostgreSQL table,
/// for fixed counts and for each tuning. It needs the server that scripts/with_postgres.sh starts.
void print_postgres(Seconds length);

}  // namespace tuning
