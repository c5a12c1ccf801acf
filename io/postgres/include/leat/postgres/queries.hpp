#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <leat/postgres/batch.hpp>
#include <leat/postgres/copy_writer.hpp>
#include <leat/postgres/detail/statement.hpp>
#include <leat/postgres/error.hpp>
#include <leat/postgres/rows.hpp>
#include <leat/runtime/generator.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail::postgres {

class ConnectionSource;
using SourcePtr = std::shared_ptr<ConnectionSource>;
using leat::postgres::Rows;

Task<Rows> fetch(SourcePtr source, Statement statement);
Task<std::uint64_t> execute(SourcePtr source, Statement statement);
Generator<Rows> fetch_in_pieces(SourcePtr source, Statement statement);

/// Fails unless `rows` has from `least` rows to one.
void check_single(const Rows& rows, std::size_t least);

template <class... Columns>
Task<std::vector<std::tuple<Columns...>>> all_rows(Task<Rows> fetching) {
  const Rows rows = co_await std::move(fetching);
  co_return rows.as<Columns...>();
}

template <class... Columns>
Task<std::tuple<Columns...>> one_row(Task<Rows> fetching) {
  const Rows rows = co_await std::move(fetching);
  check_single(rows, 1);
  co_return std::move(rows.as<Columns...>().front());
}

template <class... Columns>
Task<std::optional<std::tuple<Columns...>>> optional_row(Task<Rows> fetching) {
  const Rows rows = co_await std::move(fetching);
  check_single(rows, 0);
  auto converted = rows.as<Columns...>();
  if (converted.empty()) co_return std::nullopt;
  co_return std::move(converted.front());
}

template <class... Columns>
Generator<std::tuple<Columns...>> each_row(Generator<Rows> pieces) {
  while (const std::optional<Rows> piece = co_await pieces.next()) {
    auto rows = piece->template as<Columns...>();
    for (auto& row : rows) co_yield std::move(row);
  }
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

/// What a `Client` and a `Transaction` both do. A function that takes a `Queries&` works on either.
///
/// `$1`, `$2` and so on stand for the arguments, which travel apart from the SQL. Both are copied
/// as the call is made, and each must be under 1 GiB. `Codec` lists the types of arguments and
/// columns.
///
/// The server's failures, a lost connection and a column that does not fit are a `postgres::Error`.
/// A statement that begins or ends a transaction, or a COPY outside `copy_in` and `copy_out`, fails
/// with `leat::Errc::misuse`. A SET lasts until the call or the transaction ends.
///
/// Cancellation: the server is told to stop, but the statement may have been carried out by then.
/// The call waits up to 100 ms for the outcome, and leaves the rest to a thread. That closes the
/// connection if the server does not answer for 10 s. Inside a transaction, a statement that is
/// cancelled under way rolls the transaction back.
class Queries {
 public:
  /// Runs one statement, and gives its rows as a vector of tuples, with a type for each column.
  /// It holds the whole result in memory, and converts it without yielding.
  template <class... Columns, class... Args>
  Task<std::vector<std::tuple<Columns...>>> query(std::string_view sql, const Args&... args) {
    return detail::postgres::all_rows<Columns...>(fetch(Statement(sql, args...)));
  }

  /// Gives the only row. Fails with `Errc::no_rows` or `Errc::too_many_rows`.
  template <class... Columns, class... Args>
  Task<std::tuple<Columns...>> query_one(std::string_view sql, const Args&... args) {
    return detail::postgres::one_row<Columns...>(fetch(Statement(sql, args...)));
  }

  /// The same, but gives an empty optional if there is no row.
  template <class... Columns, class... Args>
  Task<std::optional<std::tuple<Columns...>>> query_optional(std::string_view sql,
                                                             const Args&... args) {
    return detail::postgres::optional_row<Columns...>(fetch(Statement(sql, args...)));
  }

  /// Discards any rows, and gives the number that were changed. Without arguments, the SQL may be
  /// several statements with semicolons between them.
  template <class... Args>
  Task<std::uint64_t> execute(std::string_view sql, const Args&... args) {
    return detail::postgres::execute(source(), Statement(sql, args...));
  }

  /// Gives the rows of a SELECT one at a time, from a cursor that is read about 1 MiB at a time. A
  /// client's generator holds a connection until it ends or is destroyed. A transaction can run
  /// other statements between the rows.
  template <class... Columns, class... Args>
  Generator<std::tuple<Columns...>> stream(std::string_view sql, const Args&... args) {
    return detail::postgres::each_row<Columns...>(
        detail::postgres::fetch_in_pieces(source(), Statement(sql, args...)));
  }

  /// Sends the statements in a pipeline, and gives their results in order. They all take effect or
  /// none does, and an error says which has failed.
  Task<std::vector<Rows>> run(Batch batch);

  /// Runs a `COPY ... FROM STDIN` on what `body` writes, and gives the number of rows. Nothing is
  /// stored unless the body returns. The server's refusal of a row is reported only then.
  Task<std::uint64_t> copy_in(std::string_view sql, std::function<Task<>(CopyWriter&)> body);

  /// Gives the output of a `COPY ... TO STDOUT`, in pieces of whole rows. Destroying the generator
  /// before its end cancels the statement.
  Generator<std::string> copy_out(std::string_view sql);

 protected:
  explicit Queries(detail::postgres::SourcePtr source) noexcept : source_(std::move(source)) {}
  Queries(Queries&&) = default;
  Queries& operator=(Queries&&) = default;
  ~Queries() = default;

  /// Fails with `leat::Errc::closed` if this has been moved from.
  [[nodiscard]] const detail::postgres::SourcePtr& source() const;

 private:
  using Statement = detail::postgres::Statement;

  Task<Rows> fetch(Statement statement) {
    return detail::postgres::fetch(source(), std::move(statement));
  }

  detail::postgres::SourcePtr source_;
};

}  // namespace leat::postgres
