#include <csignal>
#include <optional>
#include <vector>

#include "fixture.hpp"
#include "proxy.hpp"

namespace postgres_test {
namespace {

Task<int> count_prepared(postgres::Queries& db, std::string pattern) {
  return value_of<int>(db, "select count(*) from pg_prepared_statements where statement like $1",
                       std::move(pattern));
}

IO_TEST("queries give typed rows, and arguments never become SQL") {
  postgres::Client db(server());
  co_await make_table(db, "id int primary key, name text");
  const std::string odd = "Robert'); drop table t; --";
  const auto added = co_await db.execute("insert into t values (1, $1), (2, $2), (3, $3)", odd,
                                         std::string_view("ab", 1), std::nullopt);
  CHECK(added == 3);

  const auto rows = co_await db.query<int, std::optional<std::string>>(
      "select id, name from t where id > $1 order by id", 0);
  CHECK((rows == decltype(rows){{1, odd}, {2, "a"}, {3, std::nullopt}}));

  const auto absent = co_await db.query_optional<int>("select id from t where id = $1", 9);
  CHECK(!absent);
  const auto none = co_await leat::attempt(db.query_one<int>("select id from t where id = $1", 9));
  CHECK(none.error() == Errc::no_rows);
  const auto many = co_await leat::attempt(db.query_optional<int>("select id from t"));
  CHECK(many.error() == Errc::too_many_rows);

  const auto changed =
      co_await db.execute("delete from t where id = 1;\r\nupdate t set name = '';");
  CHECK(changed == 3);
  const auto nothing = co_await db.execute("");
  CHECK(nothing == 0);
}

IO_TEST("an error carries the SQLSTATE, and leaves the connection in use") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int primary key, late int unique deferrable initially deferred");
  const int process = co_await process_of(db);
  co_await db.execute("insert into t values ($1, $2)", 1, 1);

  const auto twice = co_await leat::attempt(db.execute("insert into t values ($1, $2)", 1, 2));
  CHECK(twice.error() == Errc::unique_violation);
  CHECK(mentions(twice.message(), "23505"));
  try {
    std::rethrow_exception(twice.exception());
  } catch (const postgres::Error& error) {
    CHECK(error.sqlstate() == "23505");
    CHECK(error.details().constraint == "t_pkey");
  }
  const auto at_commit = co_await leat::attempt(db.execute("insert into t values ($1, $2)", 2, 1));
  CHECK(at_commit.error() == Errc::unique_violation);
  for (int use = 0; use < 2; ++use) {
    const auto misspelt = co_await leat::attempt(db.execute("selec $1", 1));
    CHECK(misspelt.error() == Errc::syntax_error);
  }
  const auto unnamed = co_await leat::attempt(db.execute("select 1 / $1", 0));
  CHECK(postgres::sqlstate(unnamed.error()) == "22012");
  const int process_after = co_await process_of(db);
  CHECK(process_after == process);
}

IO_TEST("a statement that would leave something behind is refused and undone") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int");
  const std::vector<std::string> statements = {"begin", "begin; insert into t values (1)",
                                               "copy t from stdin", "copy t to stdout;",
                                               std::string("delete from t\0 where false", 26)};
  for (const std::string& sql : statements) {
    const auto done = co_await leat::attempt(db.execute(sql));
    CHECK_MESSAGE(done.error() == leat::Errc::misuse, sql);
    const int rows = co_await count_rows(db);
    CHECK(rows == 0);
  }
}

IO_TEST("a SET lasts until its call or its transaction ends") {
  postgres::Client db(server("options='-c search_path=mine'"), {.connections = 1});
  const std::string settings = "select current_setting('search_path') || ' ' || current_user";
  co_await db.execute("set search_path to other; set role pg_monitor");
  const auto after_call = co_await value_of<std::string>(db, settings);
  CHECK(after_call == "mine postgres");

  co_await db.transaction([&](postgres::Transaction& t) -> Task<> {
    co_await t.execute("set session authorization pg_monitor");
    const auto inside = co_await value_of<std::string>(t, settings);
    CHECK(inside == "mine pg_monitor");
  });
  const auto after_transaction = co_await value_of<std::string>(db, settings);
  CHECK(after_transaction == "mine postgres");
}

IO_TEST("a statement is prepared once for each connection, up to a bound") {
  postgres::Client db(server(), {.connections = 1, .max_prepared = 8});
  for (int n = 0; n < 100; ++n) {
    const int hot = co_await value_of<int>(db, "select $1 as hot", n);
    const int cold = co_await value_of<int>(db, fmt::format("select {}", n));
    CHECK(hot + cold == 2 * n);
    const int prepared = co_await count_prepared(db, "%");
    CHECK(prepared <= 8);
  }
  const int uses = co_await value_of<int>(
      db, "select generic_plans + custom_plans from pg_prepared_statements where statement = $1",
      "select $1 as hot");
  CHECK(uses == 100);

  for (int use = 0; use < 2; ++use) co_await db.execute("select 'late'");
  const int late = co_await count_prepared(db, "select 'late'");
  CHECK(late == 1);
}

IO_TEST("prepared statements survive changes of the schema") {
  postgres::Client db(server(), {.connections = 1});
  postgres::Client admin(server());
  const auto use = [](postgres::Queries& on, std::string key) -> Task<> {
    co_await on.execute("insert into t values ($1)", key);
    const auto found = co_await value_of<std::string>(on, "select max(v) from t where v = $1", key);
    CHECK(found == key);
  };
  co_await make_table(admin, "v int");
  co_await use(db, "1");
  co_await admin.execute("alter table t alter v type bigint");
  co_await use(db, "5000000000");
  co_await admin.execute("alter table t alter v type text");
  co_await use(db, "word");
  co_await db.execute("discard all");
  co_await use(db, "again");
  co_await db.execute("do 'begin execute ''deallocate all''; end'");
  co_await use(db, "unseen");

  co_await value_of<std::string>(db, "select v from t where v = $1", "word");
  co_await admin.execute("alter table t alter v type varchar(20)");
  co_await db.transaction([](postgres::Transaction& t) -> Task<> {
    co_await t.execute("insert into t values ('before')");
    co_await value_of<std::string>(t, "select v from t where v = $1", "before");
  });
  const int rows = co_await count_rows(db);
  CHECK(rows == 6);
}

IO_TEST("a batch is sent without waiting for a reply") {
  Proxy proxy;
  co_await proxy.run([&]() -> Task<> {
    postgres::Client db(proxy.connection_string());
    co_await db.execute("drop table if exists t");
    postgres::Batch batch;
    batch.add("create table t (id int)");
    for (int n = 0; n < 5; ++n) batch.add("insert into t values ($1)", n);
    const std::size_t last = batch.add("select sum(id), 'the end' from t");
    proxy.hold_replies_until = "the end";
    const std::vector<postgres::Rows> results = co_await db.run(std::move(batch));
    REQUIRE(results.size() == 7);
    CHECK(results[1].changed() == 1);
    CHECK(std::get<0>(results[last].as<int, std::string>().at(0)) == 10);
  });
}

IO_TEST("statements that are not kept prepared may repeat and alternate in a batch") {
  postgres::Client db(server(), {.max_prepared = 0});
  const std::vector<std::string> words = {"plain", "plain", "\\x41", "\\x42",
                                          "\\x43", "plain", "\\x44"};
  postgres::Batch batch;
  for (std::size_t n = 0; n < words.size(); ++n) {
    batch.add(n == 3 ? "select $1::text" : "select $1::bytea", words[n]);
  }
  const std::vector<postgres::Rows> results = co_await db.run(std::move(batch));
  std::vector<std::string> back;
  for (const postgres::Rows& rows : results)
    back.push_back(std::get<0>(rows.as<std::string>().at(0)));
  CHECK(back == words);
}

IO_TEST("arguments and SQL of many megabytes arrive whole, and are not kept prepared") {
  postgres::Client db(server(), {.connections = 1});
  const std::string large(std::size_t{5} << 20, 'x');
  postgres::Batch batch;
  batch.add("select $1", "before");
  batch.add("select $1", large);
  batch.add("select '" + large + "'");
  const std::vector<postgres::Rows> results = co_await db.run(std::move(batch));
  CHECK(std::get<0>(results[0].as<std::string>().at(0)) == "before");
  for (const std::size_t index : {1U, 2U})
    CHECK((std::get<0>(results[index].as<std::string>().at(0)) == large));
  const auto selected = co_await db.execute("select 1; select '" + large + "'");
  CHECK(selected == 2);

  const auto refused = co_await leat::attempt(db.execute("select $1", large + '\0'));
  CHECK(refused.error() == leat::Errc::misuse);
  const int kept = co_await count_prepared(db, "select 'xxx%");
  CHECK(kept == 0);
}

IO_TEST("a server that takes no more of a large argument holds up no timeout") {
  postgres::Client db(server(), {.connections = 1});
  co_await db.execute("select $1", "prepared");
  const int process = co_await process_of(db);
  const std::string large(std::size_t{5} << 20, 'x');
  REQUIRE(kill(process, SIGSTOP) == 0);
  const auto answer = co_await leat::attempt(leat::timeout(200ms, db.execute("select $1", large)));
  kill(process, SIGCONT);
  CHECK(answer->timed_out());
  const int afterwards = co_await value_of<int>(db, "select 7");
  CHECK(afterwards == 7);
}

IO_TEST("a batch may be larger than the socket's buffers in both directions") {
  postgres::Client db(server());
  const std::string filler = support::patterned(8000);
  postgres::Batch batch;
  for (int n = 0; n < 1000; ++n) batch.add("select $1, $2", n, filler);
  const std::vector<postgres::Rows> results = co_await db.run(std::move(batch));
  int in_order = 0;
  for (const postgres::Rows& rows : results) {
    if (rows.as<int, std::string>().at(0) == std::tuple(in_order, filler)) ++in_order;
  }
  CHECK(in_order == 1000);
}

IO_TEST("a batch that fails or is cancelled changes nothing") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int primary key, filler text");
  const auto batch_with = [](std::string_view sql, const std::string& argument) {
    postgres::Batch batch;
    for (int n = 0; n < 2000; ++n) {
      if (n == 3) batch.add(sql, argument);
      batch.add("insert into t values ($1, $2)", n, std::string(1000, 'x'));
    }
    return batch;
  };
  const auto failed = co_await leat::attempt(db.run(batch_with("insert into t values ($1)", "1")));
  CHECK(failed.error() == Errc::unique_violation);
  CHECK(mentions(failed.message(), "index 3"));
  const auto unsent = co_await leat::attempt(db.run(batch_with("select $1", std::string(1, '\0'))));
  CHECK(unsent.error() == leat::Errc::misuse);
  const auto run_slowly = [&]() -> Task<> {
    co_await db.run(batch_with("select pg_sleep($1)", "600"));
  };
  co_await cancel_when_asleep(run_slowly());
  const int rows = co_await count_rows(db);
  CHECK(rows == 0);
}

IO_TEST("cancelling stops the query in the server, and keeps the connection") {
  postgres::Client db(server(), {.connections = 1});
  const int process = co_await process_of(db);
  for (const char* const sql : {"select pg_sleep(600)", "select 1; select pg_sleep(600)"}) {
    const auto run = [&]() -> Task<> { co_await db.execute(sql); };
    co_await cancel_when_asleep(run());
    const int process_after = co_await process_of(db);
    CHECK(process_after == process);
  }
}

}  // namespace
}  // namespace postgres_test
