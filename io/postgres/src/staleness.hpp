#pragma once

// The server fixes a statement's parameter and result types when it is prepared, and keeps them
// whatever becomes of the tables.

#include <libpq-fe.h>

#include <leat/postgres/detail/statement.hpp>

#include "statement_cache.hpp"

namespace leat::detail::postgres {

/// Whether an error may come from how a statement was prepared, and not from running it.
bool suggests_stale_statement(const PGresult* report) noexcept;

/// Whether an argument would be stored as another time, and without an error, if its column had
/// changed between `date`, `timestamp` and `timestamptz` since `prepared` was made.
bool risks_wrong_time(const Statement& statement, const Prepared& prepared,
                      const PGconn* connection) noexcept;

}  // namespace leat::detail::postgres
