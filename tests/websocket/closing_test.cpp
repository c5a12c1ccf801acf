#include "site.hpp"

using namespace support;

namespace {

std::error_code closed_with(int code) {
  return {code, ws::close_category()};
}

/// Notes each message, and then how the connection ended.
ws::Endpoint recorder(Trace& trace) {
  return ws::Endpoint([&trace](ws::Socket& socket) -> leat::Task<> {
    while (true) {
      const leat::Result<std::string> data = co_await leat::attempt(next_data(socket));
      trace.push_back(data ? *data : data.message());
      if (!data || *data == "(end)") co_return;
    }
  });
}

/// Calls `receive` so many times, and then waits for something that never comes.
ws::Endpoint idler(Trace& trace, int receives) {
  return ws::Endpoint([&trace, receives](ws::Socket& socket) -> leat::Task<> {
    const Witness witness(trace, "ended");
    for (int count = 0; count < receives; ++count) co_await next_data(socket);
    co_await forever();
  });
}

/// How long the server keeps the session of a client that has sent one message and closed.
leat::Duration time_to_end_after_one_message(Site& site) {
  leat::Duration time{};
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await socket.send("one");
    co_await socket.close();
    const Stopwatch watch;
    co_await site.server.drain();
    time = watch.elapsed();
  });
  return time;
}

}  // namespace

TEST_CASE("the messages before a close are answered before it is") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await socket.send("last");
    co_await socket.close();
    CHECK((socket.peer_close() == ws::Close()));
    co_await expect_data(socket, "last");
    co_await expect_data(socket, "(end)");
    const leat::Result<> late = co_await leat::attempt(socket.send("late"));
    CHECK(late.error() == leat::Errc::closed);
  });
}

TEST_CASE("the peer learns the code and the reason of a close") {
  Site site(ws::Endpoint([](ws::Socket& socket) { return socket.close(4001, "no\nentry"); }));
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const auto received = co_await leat::attempt(socket.receive());
    CHECK(received.error() == closed_with(4001));
    CHECK(mentions(received.message(), "no\\nentry"));
    CHECK((socket.peer_close() == ws::Close{4001, "no\nentry"}));
  });
  CHECK(site.log.lines.empty());
}

TEST_CASE("a close that may not be sent closes nothing") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const leat::Result<> reserved = co_await leat::attempt(socket.close(1006));
    const leat::Result<> wordy = co_await leat::attempt(socket.close(1000, std::string(124, 'x')));
    CHECK(reserved.error() == leat::Errc::misuse);
    CHECK(wordy.error() == leat::Errc::misuse);
    co_await socket.send("open");
    co_await expect_data(socket, "open");
  });
}

TEST_CASE("a session that throws is logged, and closes with 1011") {
  Site site(ws::Endpoint([](ws::Socket&) { return throw_after(1s, "broken"); }));
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const auto received = co_await leat::attempt(socket.receive());
    CHECK(received.error() == closed_with(ws::Close::internal_error));
  });
  REQUIRE(site.log.lines.size() == 1);
  CHECK(mentions(site.log.lines[0], "broken"));
}

TEST_CASE("a socket that is destroyed closes normally, unless its task has failed") {
  Trace trace;
  Site site(recorder(trace));
  const auto visit = [&](bool fails) -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await socket.send("part");
    if (fails) co_await throw_after(1ms, "failed");
  };
  site.run([&] { return visit(false); });
  CHECK(trace == Trace{"part", "(end)"});

  trace.clear();
  site.run([&]() -> leat::Task<> { std::ignore = co_await leat::attempt(visit(true)); });
  REQUIRE(trace.size() == 2);
  CHECK(mentions(trace[1], "without a close"));
}

TEST_CASE("a close follows the messages that were waiting for room") {
  Trace trace;
  Site site(recorder(trace));
  const std::string large(100'000, 'x');
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await leat::when_all(socket.send(large), socket.send(large), socket.send("small"),
                            socket.close());
  });
  CHECK((trace == Trace{large, large, "small", "(end)"}));
}

TEST_CASE("a socket that is destroyed logs the messages that it could not send") {
  Site site(ws::Endpoint([](ws::Socket&) -> leat::Task<> { co_await forever(); }));
  site.run([&]() -> leat::Task<> {
    const auto visit = [&]() -> leat::Task<> {
      ws::Socket socket = co_await site.connect();
      const std::string large(1'000'000, 'x');
      while (true) co_await socket.send(large);
    };
    std::ignore = co_await leat::timeout(1s, visit());
  });
  REQUIRE(site.log.lines.size() == 1);
  CHECK(mentions(site.log.lines[0], "2 messages unsent"));
}

TEST_CASE("a close that is not answered ends in time") {
  Site site(ws::Endpoint([](ws::Socket&) -> leat::Task<> { co_return; }));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    const Stopwatch watch;
    co_await peer.expect("close 1000");
    co_await peer.expect("(end)");
    CHECK(watch.elapsed() == 10s);
  });
}

TEST_CASE("a close gets through while the peer's messages are not received") {
  Site site(ws::Endpoint([](ws::Socket& socket) -> leat::Task<> {
    const std::string text(1000, 'x');
    while (true) co_await socket.send(text);
  }));
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await leat::sleep(1s);
    co_await socket.close();
    CHECK(socket.peer_close().has_value());
  });
  CHECK(site.log.lines.empty());
}

TEST_CASE("a session that only sends is cancelled when its client leaves") {
  Trace trace;
  Site site(idler(trace, 0));
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await socket.close();
    RawPeer peer = co_await site.connect_raw();
    peer.drop();
    co_await leat::sleep(1ms);
    CHECK(trace.size() == 2);
  });
}

TEST_CASE("a message that is never received does not keep a session for ever") {
  Trace trace;
  Site site(idler(trace, 0));
  CHECK(time_to_end_after_one_message(site) == 10s);
  CHECK(trace == Trace{"ended"});
  CHECK(site.log.lines.empty());
}

TEST_CASE("a session that has received, and waits for something else, ends after finish_time") {
  // The second call tells it that the client has gone, which makes no difference.
  for (const int receives : {1, 2}) {
    Trace trace;
    Site site(idler(trace, receives));
    CHECK(time_to_end_after_one_message(site) == 1min);
    CHECK(trace == Trace{"ended"});
    REQUIRE(site.log.lines.size() == 1);
    CHECK(mentions(site.log.lines[0], "finish_time"));
  }
}

TEST_CASE("a session that begins to receive after its client has left has time to finish") {
  Trace stored;
  Site site(ws::Endpoint([&](ws::Socket& socket) -> leat::Task<> {
    co_await leat::sleep(9s);
    const std::string data = co_await next_data(socket);
    co_await leat::sleep(59s);
    stored.push_back(data);
  }));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    co_await peer.send(wire::frame(wire::last | wire::text, "a"));
  });
  CHECK(stored == Trace{"a"});
}

TEST_CASE("a session with no finish_time runs to its end") {
  const auto dawdle = [](ws::Socket& socket) -> leat::Task<> {
    co_await echo_messages(socket);
    co_await leat::sleep(100h);
  };
  Site site(ws::Endpoint(dawdle, {.finish_time = leat::Duration::max()}));
  CHECK(time_to_end_after_one_message(site) == 100h);
}

TEST_CASE("a session finishes with the messages of a client that has left") {
  Trace stored;
  Site site(ws::Endpoint([&](ws::Socket& socket) -> leat::Task<> {
    while (const auto message = co_await socket.receive()) {
      co_await leat::sleep(50s);
      stored.push_back(message->data);
    }
  }));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    co_await peer.send(wire::frame(wire::last | wire::text, "a") +
                       wire::frame(wire::last | wire::text, "b"));
  });
  CHECK(stored == Trace{"a", "b"});
  CHECK(site.log.lines.empty());
}

TEST_CASE("a server that stops closes with 1001, and waits for nothing but the answers") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const Stopwatch watch;
    co_await site.server.drain();
    CHECK(watch.elapsed() == 0s);
    const auto received = co_await leat::attempt(socket.receive());
    CHECK(received.error() == closed_with(ws::Close::going_away));
  });
  CHECK(site.log.lines.empty());
}
