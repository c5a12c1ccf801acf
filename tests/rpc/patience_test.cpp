// Nothing waits for ever on a peer that is slow or silent, and a noisy one cannot flood the log.

#include "fixture.hpp"

using namespace leat;
using namespace support;
using namespace std::string_literals;

namespace {

const std::string adding = "\x94\0\x01\xa3"s + "add\x92\x01\x02";

struct Parting {
  Result<> outcome;
  Duration after;
};

/// Serves `peer`, which does not end its side.
Task<Parting> serve_peer(std::function<Task<>(MemoryStream&)> peer, rpc::Options options = {}) {
  const rpc::Server server = usual_server(options);
  auto ends = stream_pair();
  const Stopwatch watch;
  auto outcomes = co_await when_any(attempt(server.serve(ends.second)), [&]() -> Task<> {
    co_await peer(ends.first);
    co_await forever();
  });
  co_return Parting{std::move(*std::get<0>(outcomes)), watch.elapsed()};
}

/// Its peer sees nothing wrong.
struct MuteStream {
  auto read(std::span<char> room) { return stream.read(room); }
  static Task<> write(std::span<const char> /*bytes*/) {
    throw std::system_error(std::make_error_code(std::errc::no_buffer_space));
    co_return;
  }

  MemoryStream& stream;
};

}  // namespace

SIMULATED_TEST("a send that fails while the stream stays open fails the call, or the serving") {
  auto ends = stream_pair();
  rpc::Client client(MuteStream{ends.first});
  const Result<> called = co_await attempt(client.call("add", 1, 2));
  CHECK(called.error() == std::errc::no_buffer_space);

  const rpc::Server server = usual_server();
  const Stopwatch watch;
  co_await ends.first.write(adding);
  const Result<> served = co_await attempt(server.serve(MuteStream{ends.second}));
  CHECK(served.error() == std::errc::no_buffer_space);
  CHECK(watch.elapsed() == 0s);
}

SIMULATED_TEST("a call that cannot be sent fails, though the peer never ends its side") {
  auto ends = stream_pair();
  rpc::Client client(ends.first);
  ends.first.shutdown_write();
  const Stopwatch watch;
  const auto called = co_await timeout(1h, attempt(client.call("add", 1, 2)));
  REQUIRE(!called.timed_out());
  CHECK(called.value().error() == std::errc::broken_pipe);
  CHECK(watch.elapsed() == rpc::Options().transfer_time);
}

SIMULATED_TEST("a message that trickles in ends the connection on time, after the due replies") {
  std::string reply;
  const Parting served = co_await serve_peer([&](MemoryStream& stream) -> Task<> {
    const std::string start = adding + "\xd9\xff";
    co_await stream.write(start);
    reply = co_await read_some(stream);
    while (true) {
      co_await sleep(7s);
      co_await stream.write("x");
    }
  });
  CHECK(served.outcome.error() == Errc::timed_out);
  CHECK(served.after == 30s);
  CHECK(reply == "\x94\x01\x01\xc0\x03");
}

SIMULATED_TEST("a large message that keeps its pace, and small ones in halves, may take any time") {
  const Parting served = co_await serve_peer([](MemoryStream& stream) -> Task<> {
    const std::string unit(65'536, 'x');
    co_await stream.write("\x94\x01\x01\xc0\xdb\0\x04\0\0");
    for (int count = 0; count < 4; ++count) {
      co_await sleep(20s);
      co_await stream.write(unit);
    }
    for (int count = 0; count < 4; ++count) {
      co_await stream.write(std::span(adding).first(5));
      co_await sleep(20s);
      co_await stream.write(std::span(adding).subspan(5));
    }
  });
  CHECK(bool(served.outcome));
}

SIMULATED_TEST("an idle peer is let go, counting from the end of its last call") {
  const rpc::Options options{.idle_time = 8s};
  const Parting served = co_await serve_peer(
      [](MemoryStream& stream) -> Task<> {
        rpc::Client client(stream);
        co_await sleep(7s);
        const int slept = co_await client.call<int>("nap", 20'500);
        CHECK(slept == 20'500);
      },
      options);
  CHECK(bool(served.outcome));
  CHECK(served.after == 35'500ms);
}

SIMULATED_TEST("a peer that reads no replies is dropped after idle_time") {
  const CapturedLog log;
  const Parting served = co_await serve_peer([](MemoryStream& stream) -> Task<> {
    const std::string echo = "\x94\0\x01\xa4"s + "echo\x91\xda\xff\xff" + std::string(65'535, 'x');
    for (int count = 0; count < 4; ++count) co_await stream.write(echo);
  });
  CHECK(served.outcome.error() == Errc::timed_out);
  CHECK(served.after >= 1h);
}

SIMULATED_TEST("a peer that keeps reading one large reply is not idle") {
  constexpr std::size_t unit = 65'536;
  constexpr int units = 16;
  int units_read = 0;
  const Parting served = co_await serve_peer(
      [&](MemoryStream& stream) -> Task<> {
        const std::string echo =
            "\x94\0\x01\xa4"s + "echo\x91\xdb\0\x10\0\0"s + std::string(units * unit, 'x');
        co_await stream.write(echo);
        Reader in(stream);
        std::string room(unit, '\0');
        for (; units_read < units; ++units_read) {
          co_await sleep(5s);
          co_await in.read_exactly(room);
        }
      },
      {.idle_time = 8s});
  CHECK(bool(served.outcome));
  CHECK(units_read == units);
}

SIMULATED_TEST("a client that is served, and a server with no idle_time, may idle for any time") {
  auto ends = stream_pair();
  auto others = stream_pair();
  rpc::Client client(ends.first);
  const rpc::Server usual;
  const rpc::Server patient({.idle_time = Duration::max()});
  const auto ended =
      co_await timeout(1000h, when_any(usual.serve(client), patient.serve(others.first)));
  CHECK(ended.timed_out());
}

SIMULATED_TEST("failed notifications are logged 100 a minute, and the rest are counted") {
  const CapturedLog log;
  const rpc::Server server;
  co_await with_client(server, [](rpc::Client& client) -> Task<> {
    for (int count = 0; count < 150; ++count) co_await client.notify("none");
    co_await sleep(61s);
    co_await client.notify("late");
  });
  REQUIRE(log.lines.size() == 103);
  CHECK(mentions(log.lines[101], "50 more failed RPC methods"));
  CHECK(mentions(log.lines[102], "late"));
}
