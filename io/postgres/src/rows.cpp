#include <fmt/format.h>

#include <leat/postgres/rows.hpp>

#include "error.hpp"

namespace leat::detail::postgres {

void ClearResult::operator()(pg_result* result) const noexcept {
  PQclear(result);
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

std::size_t Rows::size() const noexcept {
  return static_cast<std::size_t>(PQntuples(result_.get()));
}

std::size_t Rows::weight() const noexcept {
  return PQresultMemorySize(result_.get());
}

std::uint64_t Rows::changed() const noexcept {
  return detail::postgres::parse_number<std::uint64_t>(PQcmdTuples(result_.get())).value_or(0);
}

std::optional<Field> Rows::field(std::size_t row, std::size_t column) const noexcept {
  const PGresult* const result = result_.get();
  const auto down = static_cast<int>(row);
  const auto across = static_cast<int>(column);
  const auto size = static_cast<std::size_t>(PQgetlength(result, down, across));
  if (size == 0 && PQgetisnull(result, down, across) != 0) return std::nullopt;
  return Field{{PQgetvalue(result, down, across), size}, PQftype(result, across)};
}

void Rows::check_columns(std::size_t wanted) const {
  const int columns = PQnfields(result_.get());
  if (std::cmp_equal(columns, wanted)) return;
  throw Error(
      Errc::type_mismatch,
      fmt::format("the number of columns is {}, but that of their types is {}", columns, wanted));
}

void Rows::refuse(std::size_t row, std::size_t column) const {
  const char* const name = PQfname(result_.get(), static_cast<int>(column));
  const std::string place = fmt::format("column \"{}\" (number {})", name, column + 1);
  const std::optional<Field> value = field(row, column);
  if (!value) {
    throw Error(Errc::unexpected_null, place + " is NULL, which needs a std::optional",
                {.column = name});
  }
  constexpr std::size_t shown = 60;
  throw Error(Errc::type_mismatch,
              fmt::format("{} has the value {}{}, which does not fit its C++ type", place,
                          detail::postgres::one_line(value->text.substr(0, shown)),
                          value->text.size() > shown ? "..." : ""),
              {.column = name});
}

}  // namespace leat::postgres
