// Tasks that hold one of the pool's connections, and ask for another.

#include <algorithm>

#include <leat/stages.hpp>

#include "fixture.hpp"

namespace postgres_test {
namespace {

using postgres::Transaction;

IO_TEST("when every transaction waits for a second connection, one fails and the others go on") {
  postgres::Client db(server(), {.connections = 4, .max_stall = 1h});
  int begun = 0;
  leat::Event all_have_begun;
  const auto body = [&](Transaction&) -> Task<> {
    if (++begun == 4) all_have_begun.set();
    co_await all_have_begun.wait();
    co_await leat::timeout(1h, db.execute("select"));
  };
  const auto outcomes = co_await leat::when_all(
      support::Ints(4), [&](int /*caller*/) { return leat::attempt(db.transaction(body)); });
  const auto is_deadlock = [](const leat::Result<>& outcome) {
    return outcome.error() == leat::Errc::misuse && mentions(outcome.message(), "deadlock");
  };
  CHECK(std::ranges::count_if(outcomes, is_deadlock) == 1);
  CHECK(std::ranges::count_if(outcomes, [](const auto& outcome) { return !outcome; }) == 1);
}

IO_TEST("transactions inside transactions fail once they have used the pool up") {
  postgres::Client db(server(), {.connections = 3, .max_stall = 1h});
  postgres::Client other(server(), {.connections = 10});
  int depth = 0;
  const std::function<Task<>(Transaction&)> nest = [&](Transaction&) -> Task<> {
    ++depth;
    co_await other.transaction([&](Transaction&) { return db.transaction(nest); });
  };
  const auto outcome = co_await leat::attempt(db.transaction(nest));
  CHECK(outcome.error() == leat::Errc::misuse);
  CHECK(depth == 3);
}

IO_TEST("a wait that a transaction's body does not depend on is no deadlock") {
  postgres::Client db(server(), {.connections = 1, .max_stall = 1h});
  int answer = 0;
  co_await leat::with_scope([&](leat::Scope& scope) -> Task<> {
    co_await db.transaction([&](Transaction& t) -> Task<> {
      scope.spawn([&]() -> Task<> { answer = co_await value_of<int>(db, "select 7"); });
      co_await t.execute("select pg_sleep(0.01)");
    });
  });
  CHECK(answer == 7);
}

IO_TEST("a body is known to wait for a call that runs with task-local values of its own") {
  static constexpr leat::TaskLocal<int> tenant;
  postgres::Client db(server(), {.connections = 1, .max_stall = 1h});
  const auto is_found = [&](std::function<Task<>()> call) -> Task<bool> {
    const auto body = [&](Transaction&) { return tenant.with(7, call); };
    const auto outcome = co_await leat::timeout(5s, leat::attempt(db.transaction(body)));
    co_return !outcome.timed_out() && outcome.value().error() == leat::Errc::misuse;
  };
  const auto select = [&]() -> Task<> { co_await db.execute("select"); };
  const bool directly = co_await is_found(select);
  CHECK(directly);
  const bool in_scope = co_await is_found([&]() -> Task<> {
    co_await leat::with_scope([&](leat::Scope& scope) -> Task<> {
      co_await tenant.with(8, [&]() -> Task<> {
        scope.spawn(select);
        co_return;
      });
    });
  });
  CHECK(in_scope);
}

IO_TEST("a body waits for what an inner transaction spawns into the body's scope") {
  postgres::Client db(server(), {.connections = 1, .max_stall = 1h});
  postgres::Client other(server());
  const auto spawn_from_inner = [&](leat::Scope& scope) -> Task<> {
    co_await other.transaction([&](Transaction&) -> Task<> {
      scope.spawn([&]() -> Task<> {
        co_await leat::sleep(20ms);
        co_await db.execute("select");
      });
      co_return;
    });
  };
  const auto body = [&](Transaction&) -> Task<> { co_await leat::with_scope(spawn_from_inner); };
  const auto outcome = co_await leat::timeout(5s, leat::attempt(db.transaction(body)));
  REQUIRE_FALSE(outcome.timed_out());
  CHECK(outcome.value().error() == leat::Errc::misuse);
}

IO_TEST("a body whose transaction has lost its connection may use the client") {
  postgres::Client db(server(), {.connections = 1, .max_stall = 1h});
  int answer = 0;
  const auto outcome = co_await leat::attempt(db.transaction([&](Transaction& t) -> Task<> {
    co_await leat::when_any(t.execute("select pg_sleep(600)"), until_asleep(1));
    const auto both =
        co_await leat::when_all(value_of<int>(db, "select 3"), value_of<int>(db, "select 4"));
    answer = std::get<0>(both) + std::get<1>(both);
  }));
  CHECK(outcome.error() == Errc::in_failed_transaction);
  CHECK(answer == 7);
}

IO_TEST("a wait fails if the connections sit unused, but not if the server is slow") {
  postgres::Client db(server(), {.connections = 1, .max_stall = 100ms});
  {
    auto rows = db.stream<int>("select generate_series(1, 1000)");
    co_await rows.next();
    const auto between_rows = co_await leat::attempt(db.execute("select"));
    CHECK(between_rows.error() == leat::Errc::misuse);
    CHECK(mentions(between_rows.message(), "max_stall"));
  }
  postgres::Client slow(server(), {.connections = 1, .max_stall = 400ms});
  co_await slow.execute("select");
  const auto both =
      co_await leat::when_all(slow.execute("select pg_sleep(1)"), value_of<int>(slow, "select 7"));
  CHECK(std::get<1>(both) == 7);
}

IO_TEST("a call does not wait for ever for a lock of the transaction around it") {
  postgres::Client db(server(), {.connections = 2, .max_stall = 100ms});
  co_await make_table(db, "id int primary key");
  co_await db.transaction([&](Transaction& t) -> Task<> {
    co_await t.execute("insert into t values (1)");
    const auto again = co_await leat::attempt(db.execute("insert into t values (1)"));
    CHECK(again.error() == Errc::lock_not_available);

    static constexpr leat::TaskLocal<int> tenant;
    const auto insert = [&] { return db.execute("insert into t values (1)"); };
    const auto with_value = co_await leat::timeout(5s, leat::attempt(tenant.with(7, insert)));
    REQUIRE_FALSE(with_value.timed_out());
    CHECK(with_value.value().error() == Errc::lock_not_available);
  });
  const auto limits = co_await leat::when_all(support::Ints(2), [&](int /*caller*/) {
    return value_of<std::string>(db, "show lock_timeout");
  });
  CHECK(limits == std::vector<std::string>{"0", "0"});
}

IO_TEST("a stage does not wait for ever for a lock of the transaction that calls it") {
  postgres::Client db(server(), {.connections = 2, .max_stall = 100ms});
  co_await make_table(db, "id int primary key");
  leat::Stage<int> insert(
      {}, [&](int id) -> Task<> { co_await db.execute("insert into t values ($1)", id); });
  const auto body = [&](Transaction& t) -> Task<> {
    co_await t.execute("insert into t values (1)");
    const auto again = co_await leat::timeout(5s, leat::attempt(insert.call(1)));
    REQUIRE_FALSE(again.timed_out());
    CHECK(again.value().error() == Errc::lock_not_available);
  };
  leat::Supervisor supervisor(insert);
  co_await supervisor.run([&] { return db.transaction(body); });
}

IO_TEST("a task that a body spawns into an outer scope may wait for the body's locks") {
  postgres::Client db(server(), {.connections = 2, .max_stall = 100ms});
  co_await make_table(db, "id int primary key");
  co_await leat::with_scope([&](leat::Scope& scope) -> Task<> {
    co_await db.transaction([&](Transaction& t) -> Task<> {
      co_await t.execute("insert into t values (1)");
      scope.spawn([&]() -> Task<> {
        co_await db.execute("insert into t values (1), (2) on conflict do nothing");
      });
      co_await t.execute("select pg_sleep(0.4)");
    });
  });
  const int rows = co_await count_rows(db);
  CHECK(rows == 2);
}

}  // namespace
}  // namespace postgres_test
