#include <stdexcept>

#include "fixture.hpp"
#include "proxy.hpp"

namespace postgres_test {
namespace {

using postgres::Transaction;

Task<> insert_row(Transaction& t) {
  co_await t.execute("insert into t values (1)");
}

IO_TEST("a transaction commits when its body returns, and otherwise rolls back") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int");
  const int seen = co_await db.transaction([](Transaction& t) -> Task<int> {
    co_await leat::when_all(insert_row(t), insert_row(t));
    co_return co_await count_rows(t);
  });
  CHECK(seen == 2);

  const auto thrown = co_await leat::attempt(db.transaction([](Transaction& t) -> Task<> {
    co_await insert_row(t);
    throw std::runtime_error("changed my mind");
  }));
  CHECK(thrown.message() == "changed my mind");

  co_await cancel_when_asleep(db.transaction([](Transaction& t) -> Task<> {
    co_await insert_row(t);
    co_await t.execute("select pg_sleep(600)");
  }));

  leat::Event inserted;
  const auto idle = [&](Transaction& t) -> Task<> {
    co_await insert_row(t);
    inserted.set();
    co_await support::forever();
  };
  co_await leat::when_any(db.transaction(idle), inserted.wait());

  const int rows = co_await count_rows(db);
  CHECK(rows == 2);
}

IO_TEST("a body that swallows a failure or a timeout does not seem to commit") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int");
  const auto failed = co_await leat::attempt(db.transaction([](Transaction& t) -> Task<> {
    co_await insert_row(t);
    (void)co_await leat::attempt(t.execute("select 1 / 0"));
    (void)co_await leat::attempt(insert_row(t));
  }));
  CHECK(failed.error() == Errc::in_failed_transaction);
  CHECK(mentions(failed.message(), "division by zero"));

  const auto cut_short = co_await leat::attempt(db.transaction([](Transaction& t) -> Task<> {
    co_await insert_row(t);
    co_await leat::when_any(t.execute("select pg_sleep(600)"), until_asleep(1));
    co_await until_asleep(0);
    const auto later = co_await leat::attempt(insert_row(t));
    CHECK(later.error() == Errc::in_failed_transaction);
  }));
  CHECK(cut_short.error() == Errc::in_failed_transaction);

  const auto ended = co_await leat::attempt(db.transaction([](Transaction& t) -> Task<> {
    (void)co_await leat::attempt(t.execute("rollback"));
    co_await insert_row(t);
  }));
  CHECK(ended.error() == leat::Errc::misuse);
  const int rows = co_await count_rows(db);
  CHECK(rows == 0);
}

IO_TEST("a savepoint lets a transaction go on after a failure") {
  postgres::Client db(server(), {.connections = 1});
  co_await make_table(db, "id int primary key");
  co_await db.transaction([](Transaction& t) -> Task<> {
    for (int round = 0; round < 3; ++round) {
      co_await t.execute("savepoint before");
      const auto inserted = co_await leat::attempt(insert_row(t));
      if (!inserted) co_await t.execute("rollback to before");
    }
  });
  const int rows = co_await count_rows(db);
  CHECK(rows == 1);
}

IO_TEST("a transaction has its isolation level, and runs again after a conflict if asked") {
  postgres::Client db(server());
  co_await make_table(db, "id int");
  co_await db.execute("insert into t values (0)");
  int runs = 0;
  const auto increment = [&](Transaction& t) -> Task<> {
    const auto level = co_await value_of<std::string>(t, "show transaction_isolation");
    CHECK(level == "serializable");
    const int value = co_await value_of<int>(t, "select id from t");
    if (++runs < 3) co_await db.execute("update t set id = id + 10");
    co_await t.execute("update t set id = $1", value + 1);
  };
  const auto once = co_await leat::attempt(
      db.transaction({.isolation = postgres::Isolation::serializable}, increment));
  CHECK(once.error() == Errc::serialization_failure);
  co_await db.transaction({.isolation = postgres::Isolation::serializable, .attempts = 2},
                          increment);
  const int value = co_await value_of<int>(db, "select id from t");
  CHECK(value == 21);

  const auto written = co_await leat::attempt(db.transaction({.read_only = true}, insert_row));
  CHECK(postgres::sqlstate(written.error()) == "25006");
}

IO_TEST("a COMMIT that has been sent is awaited") {
  Proxy proxy;
  co_await proxy.run([&]() -> Task<> {
    postgres::Client db(proxy.connection_string());
    postgres::Client observer(server());
    co_await make_table(db, "id int");
    const auto body = [&](Transaction& t) -> Task<int> {
      co_await insert_row(t);
      proxy.hold_replies_until = "never sent";
      co_return 7;
    };
    const auto cancel_once_committed = [&]() -> Task<> {
      co_await until([&]() -> Task<bool> { co_return co_await count_rows(observer) == 1; });
      proxy.hold_replies_until.clear();
    };
    const auto ends = co_await leat::when_any(db.transaction(body), cancel_once_committed());
    CHECK(std::get<0>(ends) == 7);
  });
}

IO_TEST("only a lost reply to COMMIT leaves a transaction's outcome unknown") {
  Proxy proxy;
  co_await proxy.run([&]() -> Task<> {
    postgres::Client db(proxy.connection_string());
    co_await make_table(db, "id int");
    proxy.cut_at_reply = "INSERT";
    const auto early = co_await leat::attempt(db.transaction(insert_row));
    CHECK(early.error() == Errc::lost);
    CHECK(!mentions(early.message(), "unknown"));

    proxy.cut_at_reply = "COMMIT";
    const auto late = co_await leat::attempt(db.transaction(insert_row));
    CHECK(late.error() == Errc::outcome_unknown);
    CHECK(mentions(late.message(), "unknown"));
    const int rows = co_await count_rows(db);
    CHECK(rows == 1);
  });
}

}  // namespace
}  // namespace postgres_test
