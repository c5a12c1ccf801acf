#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include <leat/postgres/queries.hpp>

#include "exchange.hpp"
#include "open_transaction.hpp"
#include "with_connection.hpp"

namespace leat::detail::postgres {
namespace {

Task<std::vector<Rows>> fetch_all(ConnectionSource& source, std::span<const Statement> statements) {
  return with_connection(source, [statements](Connection& connection) {
    return run_statements(connection, statements);
  });
}

Task<std::vector<Rows>> run_batch(SourcePtr source, std::vector<Statement> statements) {
  if (statements.empty()) co_return {};
  co_return co_await fetch_all(*source, statements);
}

Task<Rows> fetch_once(SourcePtr source, Statement statement) {
  statement.use_only_once();
  return fetch(std::move(source), std::move(statement));
}

/// Aims at pieces of about 1 MiB. They grow by steps, since later rows may be wider.
std::size_t next_piece_size(const Rows& piece) noexcept {
  constexpr std::size_t wanted_bytes = std::size_t{1} << 20;
  constexpr std::size_t most_rows = 4096;
  const std::size_t fitting = piece.size() * wanted_bytes / piece.weight();
  return std::clamp<std::size_t>(fitting, 1, std::min(8 * piece.size(), most_rows));
}

}  // namespace

Task<Rows> fetch(SourcePtr source, Statement statement) {
  std::vector<Rows> results = co_await fetch_all(*source, std::span(&statement, 1));
  co_return std::move(results.front());
}

Task<std::uint64_t> execute(SourcePtr source, Statement statement) {
  // Several statements cannot be prepared as one.
  if (statement.arguments().empty() && statement.sql().find(';') != std::string_view::npos) {
    const auto run = [&](Connection& connection) { return connection.run_script(statement.sql()); };
    co_return co_await with_connection(*source, run);
  }
  const Rows rows = co_await fetch(std::move(source), std::move(statement));
  co_return rows.changed();
}

Generator<Rows> fetch_in_pieces(SourcePtr source, Statement statement) {
  // A cursor lasts only as long as a transaction.
  std::shared_ptr<OpenTransaction> own_transaction;
  if (!source->is_transaction()) {
    own_transaction = co_await OpenTransaction::begin(*source, {});
    source = own_transaction;
  }
  static std::atomic<std::uint64_t> cursors = 0;
  const std::string cursor = fmt::format("leat_cursor_{}", ++cursors);
  statement.prefix_sql(fmt::format("declare {} no scroll cursor for ", cursor));
  co_await fetch_once(source, std::move(statement));

  for (std::size_t wanted = 16; wanted > 0;) {
    Rows piece = co_await fetch_once(source, Statement(fmt::format("fetch {} {}", wanted, cursor)));
    wanted = piece.size() == wanted ? next_piece_size(piece) : 0;
    if (wanted == 0 && own_transaction) {
      co_await shield(own_transaction->commit());
    } else if (wanted == 0) {
      co_await fetch_once(source, Statement("close " + cursor));
    }
    co_yield std::move(piece);
  }
}

void check_single(const Rows& rows, std::size_t least) {
  if (rows.size() < least) throw PgError(PgErrc::no_rows, "the query gave no row");
  if (rows.size() > 1) {
    throw PgError(PgErrc::too_many_rows,
                  fmt::format("the query gave {} rows, not one", rows.size()));
  }
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

const detail::postgres::SourcePtr& Queries::source() const {
  if (!source_) detail::fail(leat::Errc::closed, "use a postgres::Client that was moved from");
  return source_;
}

Task<std::vector<Rows>> Queries::run(Batch batch) {
  return detail::postgres::run_batch(source(), std::move(batch.statements_));
}

}  // namespace leat::postgres
