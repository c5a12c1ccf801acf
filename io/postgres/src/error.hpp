#pragma once

#include <libpq-fe.h>

#include <string>
#include <string_view>
#include <system_error>

#include <leat/postgres/error.hpp>

namespace leat::detail::postgres {

using PgErrc = leat::postgres::Errc;
using PgError = leat::postgres::Error;

/// A field of the server's report, such as `PG_DIAG_SQLSTATE`. Empty if it has none.
std::string_view report_field(const PGresult* report, int field) noexcept;

/// Whether the server closes the connection after this report.
bool is_fatal(const PGresult* report) noexcept;

/// `where`, if given, goes before the server's message.
PgError error_of(const PGresult* report, std::string_view where = {});

/// Whether the server could not be reached or had no room, so that less load may help.
bool is_overload(std::error_code code);

/// Throws `error`, and tells the enclosing stage if it is an overload.
[[noreturn]] void raise(const PgError& error);

/// Fails with `leat::Errc::misuse`.
[[noreturn]] void misuse(std::string_view message);

/// Makes one line of a message of libpq's.
std::string one_line(std::string_view message);

}  // namespace leat::detail::postgres
