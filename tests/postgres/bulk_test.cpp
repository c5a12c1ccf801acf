#include <algorithm>
#include <stdexcept>

#include "fixture.hpp"

namespace postgres_test {
namespace {

using postgres::CopyWriter;

Task<std::string> read_all(leat::Generator<std::string> pieces) {
  std::string all;
  while (const auto piece = co_await pieces.next()) {
    CHECK(piece->ends_with('\n'));
    all += *piece;
  }
  co_return all;
}

IO_TEST("COPY takes and gives more than the socket holds") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int, filler text");
  std::string csv;
  for (int n = 0; n < 20'000; ++n) csv += fmt::format("{},{:.>100}\n", n, n);
  const auto count =
      co_await db.copy_in("copy t from stdin (format csv)", [&](CopyWriter& out) -> Task<> {
        co_await out.write(std::string_view(csv).substr(0, 7));
        co_await out.write(std::string_view(csv).substr(7));
      });
  CHECK(count == 20'000);
  const std::string back =
      co_await read_all(db.copy_out("copy (select * from t order by id) to stdout (format csv)"));
  CHECK((back == csv));
}

IO_TEST("a COPY that does not finish stores nothing") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int");
  const int process = co_await process_of(db);
  const auto write_many = [](CopyWriter& out) -> Task<> {
    for (int n = 0; n < 30'000; ++n) co_await out.write_row(n);
  };

  const auto thrown =
      co_await leat::attempt(db.copy_in("copy t from stdin", [&](CopyWriter& out) -> Task<> {
        co_await write_many(out);
        throw std::runtime_error("the source broke");
      }));
  CHECK(thrown.message() == "the source broke");

  const auto refused =
      co_await leat::attempt(db.copy_in("copy t from stdin", [&](CopyWriter& out) -> Task<> {
        co_await out.write("1\ntwo\n");
        co_await write_many(out);
      }));
  CHECK(postgres::sqlstate(refused.error()) == "22P02");
  CHECK(mentions(refused.message(), "line 2"));

  leat::Event written;
  const auto stall = [&](CopyWriter& out) -> Task<> {
    co_await write_many(out);
    written.set();
    co_await support::forever();
  };
  co_await leat::when_any(db.copy_in("copy t from stdin", stall), written.wait());

  const auto no_copy = co_await leat::attempt(db.copy_in("select 1", write_many));
  CHECK(no_copy.error() == leat::Errc::misuse);
  const auto no_table = co_await leat::attempt(db.copy_in("copy absent from stdin", write_many));
  CHECK(no_table.error() == Errc::undefined_table);

  const int rows = co_await count_rows(db);
  CHECK(rows == 0);
  const int process_after = co_await process_of(db);
  CHECK(process_after == process);
}

IO_TEST("output that fails part of the way does not look whole") {
  postgres::Client db(server(), {.connections = 1});
  const std::string sql = "select 1 / (500 - generate_series(1, 1000))";
  const auto copied = co_await leat::attempt(read_all(db.copy_out("copy (" + sql + ") to stdout")));
  CHECK(postgres::sqlstate(copied.error()) == "22012");

  auto rows = db.stream<int>(sql);
  auto row = co_await leat::attempt(rows.next());
  while (row && *row) row = co_await leat::attempt(rows.next());
  CHECK(postgres::sqlstate(row.error()) == "22012");
}

IO_TEST("a stream gives every row, whatever their number") {
  postgres::Client db(server(), {.connections = 1});
  for (const int count : {0, 1, 16, 17, 10'000}) {
    auto rows = db.stream<int>("select generate_series(1, $1);", count);
    int in_order = 0;
    while (const auto row = co_await rows.next()) {
      if (std::get<0>(*row) == in_order + 1) ++in_order;
    }
    CHECK(in_order == count);
  }
}

IO_TEST("endless output can be left early") {
  postgres::Client db(server(), {.connections = 1});
  const int process = co_await process_of(db);
  const std::string endless = "select generate_series(1, 1e15::bigint)";
  {
    auto rows = db.stream<int>(endless);
    const auto row = co_await rows.next();
    CHECK(row.has_value());
  }
  {
    auto pieces = db.copy_out("copy (" + endless + ") to stdout");
    const auto piece = co_await pieces.next();
    CHECK(piece.value().starts_with("1\n2\n"));
  }
  const int process_after = co_await process_of(db);
  CHECK(process_after == process);
}

IO_TEST("a transaction can write between the rows of a stream, but not during a COPY") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int");
  co_await db.transaction([](postgres::Transaction& t) -> Task<> {
    auto rows = t.stream<int>("select generate_series(1, 1e9::int)");
    for (int n = 0; n < 40; ++n) {
      const auto row = co_await rows.next();
      co_await t.execute("insert into t values ($1)", std::get<0>(row.value()));
    }
    co_await t.copy_in("copy t from stdin", [&](CopyWriter& out) -> Task<> {
      const auto during = co_await leat::attempt(count_rows(t));
      CHECK(during.error() == leat::Errc::misuse);
      co_await out.write_row(41);
    });
    const std::string all = co_await read_all(t.copy_out("copy t to stdout"));
    CHECK(std::ranges::count(all, '\n') == 41);
  });
  const int rows = co_await count_rows(db);
  CHECK(rows == 41);
}

}  // namespace
}  // namespace postgres_test
