#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <leat/postgres/codec.hpp>

struct pg_result;

namespace leat::detail::postgres {

struct ClearResult {
  void operator()(pg_result* result) const noexcept;
};
using RawResult = std::unique_ptr<pg_result, ClearResult>;

}  // namespace leat::detail::postgres

namespace leat::postgres {

/// What one statement of a `Batch` has given, before it is converted.
class Rows {
 public:
  explicit Rows(detail::postgres::RawResult result) noexcept : result_(std::move(result)) {}

  /// How many rows it has.
  [[nodiscard]] std::size_t size() const noexcept;

  /// The bytes that it holds, for the `max_bytes` of a stage.
  [[nodiscard]] std::size_t weight() const noexcept;

  /// How many rows the statement has inserted, updated, deleted or selected.
  [[nodiscard]] std::uint64_t changed() const noexcept;

  /// Converts the rows, with a type for each column. Fails with `Errc::unexpected_null` or
  /// `Errc::type_mismatch`, and a message that names the column.
  template <class... Columns>
  [[nodiscard]] std::vector<std::tuple<Columns...>> as() const {
    static_assert(sizeof...(Columns) > 0,
                  "give each column a type, as in query<int, std::string>(...), or use execute for "
                  "a statement whose rows are not wanted");
    check_columns(sizeof...(Columns));
    std::vector<std::tuple<Columns...>> rows;
    const std::size_t count = size();
    rows.reserve(count);
    for (std::size_t row = 0; row < count; ++row) {
      rows.push_back(get_row<Columns...>(row, std::index_sequence_for<Columns...>()));
    }
    return rows;
  }

 private:
  template <class... Columns, std::size_t... columns>
  [[nodiscard]] std::tuple<Columns...> get_row(std::size_t row,
                                               std::index_sequence<columns...> /*all*/) const {
    return std::tuple<Columns...>{get<Columns>(row, columns)...};
  }

  template <class T>
  [[nodiscard]] T get(std::size_t row, std::size_t column) const {
    std::optional<T> value = detail::postgres::decode_nullable<T>(field(row, column));
    if (!value) refuse(row, column);
    return std::move(*value);
  }

  /// Empty for NULL.
  [[nodiscard]] std::optional<Field> field(std::size_t row, std::size_t column) const noexcept;
  void check_columns(std::size_t wanted) const;
  [[noreturn]] void refuse(std::size_t row, std::size_t column) const;

  detail::postgres::RawResult result_;
};

}  // namespace leat::postgres
