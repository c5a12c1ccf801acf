#include <csignal>
#include <vector>

#include <leat/runtime/detail/task_context.hpp>

#include "fixture.hpp"
#include "proxy.hpp"

namespace postgres_test {
namespace {

/// Runs `work` as a stage would, and gives whether it has called `note_overload`.
Task<bool> notes_overload(std::function<Task<>()> work) {
  struct Stage : leat::detail::TaskOwner {
    bool is_overloaded = false;
  } stage;
  stage.on_overload = [](leat::detail::TaskOwner& owner, std::optional<leat::Duration>) noexcept {
    static_cast<Stage&>(owner).is_overloaded = true;
  };
  const leat::detail::ContextChange inside(stage);
  (void)co_await leat::attempt(work());
  co_return stage.is_overloaded;
}

Task<> sleep_side_by_side(postgres::Client& db, std::size_t callers) {
  co_await leat::when_all(support::Ints(callers),
                          [&](int /*caller*/) { return db.execute("select pg_sleep(0.01)"); });
}

TEST_CASE("a malformed connection string is refused at once, without its password") {
  for (const char* const text :
       {"postgresql://me:secret@[::1/shop", "postgresql://me:100%secret@/shop",
        "postgresql:///shop?password=secret%", "password=top secret"}) {
    const auto outcome = support::outcome_of([&] { postgres::Client db(text); });
    CHECK(outcome.error() == leat::Errc::misuse);
    CHECK(!mentions(outcome.message(), "secret"));
  }
  const auto typo = support::outcome_of([] { postgres::Client db("hots=here password=secret"); });
  CHECK(mentions(typo.message(), "hots"));
  CHECK(support::error_of([] { return postgres::Client("hots=here"); }) == leat::Errc::misuse);
  CHECK(support::error_of([] { return postgres::Client("", {.connections = 0}); }) ==
        leat::Errc::misuse);
}

IO_TEST("a refusal to connect carries the SQLSTATE") {
  postgres::Client admin(server());
  co_await admin.execute("drop role if exists guarded; create role guarded login password 'right'");
  const auto outcome_with = [](std::string more) -> Task<std::string> {
    postgres::Client db(server(more));
    const auto done = co_await leat::attempt(db.execute("select"));
    co_return postgres::sqlstate(done.error());
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"user=guarded password=right", ""},
      {"user=guarded password=wrong", "28P01"},
      {"user=guarded", "28P01"},
      {"dbname=absent", "3D000"},
      {"port=1", "08001"}};
  for (const auto& [more, expected] : cases) {
    const std::string state = co_await outcome_with(more);
    CHECK(state == expected);
  }
}

IO_TEST("connecting by name and cancelling leave the loop free") {
  Proxy proxy;
  co_await proxy.run([&]() -> Task<> {
    postgres::Client db(
        fmt::format(" postgresql://postgres@localhost:{}/postgres?hostaddr=&gssencmode=disable\r\n",
                    proxy.port()));
    const auto run = [&]() -> Task<> { co_await db.execute("select pg_sleep(600)"); };
    co_await cancel_when_asleep(run());
  });
}

IO_TEST("a server that does not answer holds up no timeout") {
  Proxy proxy;
  co_await proxy.run([&]() -> Task<> {
    postgres::Client db(proxy.connection_string("connect_timeout=0"), {.connections = 2});
    co_await db.execute("select");
    proxy.is_silent = true;
    // The first is cancelled in a query, the second while it connects, and the third in the queue.
    for (int call = 0; call < 3; ++call) {
      const auto answer = co_await leat::timeout(10ms, db.execute("select"));
      CHECK(answer.timed_out());
    }
  });
}

IO_TEST("a host that does not answer is passed over, and a queue waits for one timeout only") {
  const auto deaf = leat::TcpListener::bind("127.0.0.1:0");
  Proxy proxy;
  const auto fail_over = [&]() -> Task<> {
    postgres::Client db(
        proxy.connection_string(fmt::format("host=127.0.0.1,127.0.0.1 port={},{} connect_timeout=2",
                                            deaf.address().port(), proxy.port())));
    co_await db.execute("select");
  };
  const auto queue_up = [&]() -> Task<> {
    postgres::Client db(
        server(fmt::format("host=127.0.0.1 port={} connect_timeout=1", deaf.address().port())),
        {.connections = 1});
    const auto outcomes = co_await leat::when_all(
        support::Ints(1000), [&](int /*caller*/) { return leat::attempt(db.execute("select")); });
    for (const auto& outcome : outcomes) REQUIRE(outcome.error() == Errc::unavailable);
  };
  co_await leat::when_all(proxy.run(fail_over), queue_up());
}

IO_TEST("no caller gets an idle connection that has died") {
  postgres::Client db(server("application_name=victim"));
  postgres::Client admin(server());
  co_await sleep_side_by_side(db, 4);
  co_await admin.execute(
      "select pg_terminate_backend(pid, 60000) from pg_stat_activity where application_name = $1",
      "victim");
  co_await sleep_side_by_side(db, 4);

  Proxy proxy;
  co_await proxy.run([&]() -> Task<> {
    postgres::Client far(proxy.connection_string());
    const int process = co_await process_of(far);
    proxy.forget_connections();
    co_await leat::sleep(1s);
    const int process_after = co_await process_of(far);
    CHECK(process_after != process);
  });
}

IO_TEST("a client survives a restart, and tells its stage while the server is away") {
  postgres::Client db(server());
  co_await sleep_side_by_side(db, 4);
  const auto stop = []() -> Task<> {
    co_await until_asleep(1);
    co_await stop_server(SIGINT);
  };
  const auto ends =
      co_await leat::when_all(leat::attempt(db.execute("select pg_sleep(600)")), stop());
  CHECK(std::get<0>(ends).error() == Errc::lost);
  CHECK(mentions(std::get<0>(ends).message(), "57P01"));

  const bool noted = co_await notes_overload([&]() -> Task<> { co_await db.execute("select"); });
  CHECK(noted);
  co_await start_server();
  co_await sleep_side_by_side(db, 4);
}

IO_TEST("a server that is out of room is an overload, and a bad statement is not") {
  postgres::Client admin(server());
  co_await admin.execute("drop role if exists few; create role few login connection limit 2");
  postgres::Client db(server("user=few"));
  co_await db.execute("select");
  // The callers that are refused wait for the connections that there are.
  const bool when_shared = co_await notes_overload([&]() -> Task<> {
    const auto done = co_await leat::attempt(sleep_side_by_side(db, 12));
    CHECK(done.message() == "");
  });
  CHECK(when_shared);

  co_await admin.execute("alter role few connection limit 0");
  postgres::Client late(server("user=few"));
  const bool when_refused = co_await notes_overload([&]() -> Task<> {
    const auto done = co_await leat::attempt(late.execute("select"));
    CHECK(done.error() == Errc::too_many_connections);
  });
  CHECK(when_refused);

  for (const std::string_view state : {"53200", "22012"}) {
    const bool noted = co_await notes_overload([&]() -> Task<> {
      co_await admin.execute(fmt::format("do $$begin raise sqlstate '{}'; end$$", state));
    });
    CHECK(noted == (state == "53200"));
  }
}

}  // namespace
}  // namespace postgres_test
