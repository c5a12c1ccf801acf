#include <csignal>

#include "fixture.hpp"

namespace postgres_test {
namespace {

IO_TEST("a listener gets its channels' notifications in order, and timeouts lose none") {
  postgres::Client db(server(), {.connections = 2});
  const std::string odd = "Odd \"name\"; select";
  postgres::Listener listener = co_await db.listen("news", odd);
  const auto send = [&]() -> Task<> {
    for (int n = 0; n < 100; ++n) {
      co_await db.execute("select pg_notify($1, $2), pg_notify('other', '')",
                          n % 2 == 0 ? "news" : odd, std::to_string(n));
    }
  };
  const auto receive = [&]() -> Task<> {
    for (int n = 0; n < 100;) {
      const auto next = co_await leat::timeout(100us, listener.receive());
      if (next.timed_out()) continue;
      CHECK(next.value().channel == (n % 2 == 0 ? "news" : odd));
      CHECK(next.value().payload == std::to_string(n++));
    }
  };
  co_await leat::when_all(send(), receive());
}

IO_TEST("listeners take no connection from the pool, and no caller inherits a LISTEN") {
  postgres::Client db(server(), {.connections = 1});
  postgres::Listener first = co_await db.listen("news");
  postgres::Listener second = co_await db.listen("news");
  co_await db.execute("notify news, 'hello'");
  const auto [one, other] = co_await leat::when_all(first.receive(), second.receive());
  CHECK(one.payload == "hello");
  CHECK(other.payload == "hello");

  co_await db.execute("listen news");
  const int channels = co_await value_of<int>(db, "select count(*) from pg_listening_channels()");
  CHECK(channels == 0);
}

IO_TEST("a listener outlives a restart, and is told of the gap once") {
  postgres::Client db(server());
  postgres::Listener listener = co_await db.listen("news");
  co_await stop_server(SIGINT);
  const auto while_down = co_await leat::timeout(50ms, listener.receive());
  CHECK(while_down.timed_out());
  co_await start_server();

  const auto gap = co_await leat::attempt(listener.receive());
  CHECK(gap.error() == Errc::lost);
  CHECK(mentions(gap.message(), "57P01"));
  co_await db.execute("notify news, 'back'");
  const postgres::Notification next = co_await listener.receive();
  CHECK(next.payload == "back");
}

}  // namespace
}  // namespace postgres_test
