#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace leat::detail::postgres {

/// A SQLSTATE is five digits or capitals, which is a number in base 36.
constexpr int number_of_sqlstate(std::string_view sqlstate) noexcept {
  int number = 0;
  for (const char digit : sqlstate.substr(0, 5)) {
    number = number * 36 + (digit <= '9' ? digit - '0' : digit - 'A' + 10);
  }
  return number;
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

/// An error's code is its SQLSTATE. These are names for the common ones.
enum class Errc {
  // The client's own failures, under the standard's codes for them.

  /// No connection could be made, so nothing was sent.
  unavailable = detail::postgres::number_of_sqlstate("08001"),
  /// The connection was lost. A transaction is rolled back. Outside one, the statement may or may
  /// not have been carried out.
  lost = detail::postgres::number_of_sqlstate("08006"),
  /// The connection was lost after COMMIT had been sent.
  outcome_unknown = detail::postgres::number_of_sqlstate("08007"),
  /// A column is NULL, and its type is no `std::optional`.
  unexpected_null = detail::postgres::number_of_sqlstate("22002"),
  /// A value does not fit its type, or the number of columns is not that of the types.
  type_mismatch = detail::postgres::number_of_sqlstate("42804"),
  /// `query_one` has found no row.
  no_rows = detail::postgres::number_of_sqlstate("P0002"),
  /// `query_one` or `query_optional` has found several.
  too_many_rows = detail::postgres::number_of_sqlstate("P0003"),

  // The server's.

  not_null_violation = detail::postgres::number_of_sqlstate("23502"),
  foreign_key_violation = detail::postgres::number_of_sqlstate("23503"),
  unique_violation = detail::postgres::number_of_sqlstate("23505"),
  check_violation = detail::postgres::number_of_sqlstate("23514"),
  in_failed_transaction = detail::postgres::number_of_sqlstate("25P02"),
  invalid_password = detail::postgres::number_of_sqlstate("28P01"),
  serialization_failure = detail::postgres::number_of_sqlstate("40001"),
  deadlock_detected = detail::postgres::number_of_sqlstate("40P01"),
  syntax_error = detail::postgres::number_of_sqlstate("42601"),
  undefined_table = detail::postgres::number_of_sqlstate("42P01"),
  too_many_connections = detail::postgres::number_of_sqlstate("53300"),
  lock_not_available = detail::postgres::number_of_sqlstate("55P03"),
  query_canceled = detail::postgres::number_of_sqlstate("57014"),
  cannot_connect_now = detail::postgres::number_of_sqlstate("57P03"),
};

/// Lets an `Errc` be compared with a `std::error_code`.
std::error_code make_error_code(Errc code) noexcept;

/// The SQLSTATE of a code, such as "23505". Empty for a code of another category.
std::string sqlstate(std::error_code code);

/// A failure with a SQLSTATE, which ends its message.
class Error : public std::system_error {
 public:
  /// What the server has said beside its message. Each may be empty.
  struct Details {
    std::string detail{};
    std::string hint{};
    std::string table{};
    std::string column{};
    std::string constraint{};
  };

  /// For a test or a wrapper that has to fail as the client would.
  Error(Errc code, const std::string& message);
  Error(Errc code, const std::string& message, Details details);

  /// The code as text, such as "23505".
  [[nodiscard]] std::string sqlstate() const { return postgres::sqlstate(code()); }
  /// What the server has said beside its message.
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  // Shared, since copying an exception must not throw.
  std::shared_ptr<const Details> details_;
};

}  // namespace leat::postgres

template <>
struct std::is_error_code_enum<leat::postgres::Errc> : std::true_type {};
