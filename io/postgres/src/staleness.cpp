#include "staleness.hpp"

#include <algorithm>

#include "error.hpp"

namespace leat::detail::postgres {
namespace {

bool is_in_utc(const PGconn* connection) noexcept {
  const char* const setting = PQparameterStatus(connection, "TimeZone");
  const std::string_view zone = setting != nullptr ? setting : "";
  return zone == "UTC" || zone == "Etc/UTC" || zone == "GMT";
}

bool is_whole_day(std::string_view time) noexcept {
  return time.find(':') == time.npos || time.ends_with(" 00:00:00.000000+00");
}

}  // namespace

bool suggests_stale_statement(const PGresult* report) noexcept {
  const std::string_view sqlstate = report_field(report, PG_DIAG_SQLSTATE);
  const std::string_view context = report_field(report, PG_DIAG_CONTEXT);
  if (sqlstate.starts_with("22")) {
    // An argument does not fit the type that was once inferred. In any language this is one line.
    return context.find('$') != context.npos && context.find('\n') == context.npos;
  }
  // The columns have changed, the statement is gone, a type is gone, or it no longer compiles.
  return context.empty() && (sqlstate == "0A000" || sqlstate == "26000" || sqlstate == "XX000" ||
                             sqlstate.starts_with("42"));
}

bool risks_wrong_time(const Statement& statement, const Prepared& prepared,
                      const PGconn* connection) noexcept {
  const auto arguments = statement.arguments();
  const std::size_t count = std::min(arguments.size(), prepared.parameter_types.size());
  for (std::size_t position = 0; position < count; ++position) {
    const auto is = [&](unsigned type) {
      return oid::array_of(prepared.parameter_types[position]) == oid::array_of(type);
    };
    if (!is(oid::date) && !is(oid::timestamp) && !is(oid::timestamptz)) continue;
    // A cast between these goes by the session's zone. A date drops the time of day, and a
    // timestamp the offset that a string may have.
    const Statement::Argument& argument = arguments[position];
    if (!is_in_utc(connection) || (is(oid::date) && !is_whole_day(statement.value_of(argument))) ||
        (is(oid::timestamp) && argument.form == Statement::Argument::Form::string)) {
      return true;
    }
  }
  return false;
}

}  // namespace leat::detail::postgres
