#pragma once

#include <span>
#include <vector>

#include <leat/postgres/detail/statement.hpp>

#include "connection.hpp"

namespace leat::detail::postgres {

/// Runs statements in one pipeline, preparing those that are new, and gives their results.
/// Outside a transaction they make one of their own.
/// Cancellation: leaves the connection with replies due, and perhaps with its pipeline unfinished.
Task<std::vector<leat::postgres::Rows>> run_statements(Connection& connection,
                                                       std::span<const Statement> statements);

}  // namespace leat::detail::postgres
