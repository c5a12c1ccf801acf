// The end of a connection: a whole stream arrives whole, and a part never looks like one.

#include <netinet/tcp.h>

#include <functional>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

Task<Arrival> visit_handler(std::function<Task<>(TcpStream)> handler,
                            std::function<Task<Arrival>(TcpStream&)> client) {
  auto listener = TcpListener::bind("127.0.0.1:0");
  TcpStream stream = co_await TcpStream::connect(listener.address());
  auto outcomes = co_await when_any(listener.serve(handler), client(stream));
  co_return std::move(*std::get<1>(outcomes));
}

Task<Arrival> only_read(TcpStream& stream) {
  return read_until_over(stream);
}

/// Writes until the kernel takes no more, and gives how much that was.
std::size_t fill_socket(const TcpStream& stream) {
  std::size_t total = 0;
  while (true) {
    const ssize_t size = send(stream.native_handle(), flood().data(), 65'536, MSG_DONTWAIT);
    if (size < 0) return total;
    total += static_cast<std::size_t>(size);
  }
}

/// Shortens the times of closing, for its own lifetime.
class ShortClosingTimes {
 public:
  ShortClosingTimes() { detail::closing_times() = {.for_each_unit = 20ms, .before_reset = 20ms}; }
  ShortClosingTimes(const ShortClosingTimes&) = delete;
  ShortClosingTimes& operator=(const ShortClosingTimes&) = delete;
  ~ShortClosingTimes() { detail::closing_times() = {}; }
};

}  // namespace

IO_TEST("a handler that fails half way gives its peer the finished writes, and then a reset") {
  const CapturedLog log;
  const std::string half = patterned(300'000);
  const auto handler = [&](TcpStream stream) -> Task<> {
    co_await stream.write(half);
    throw std::runtime_error("half way");
  };
  const Arrival got = co_await visit_handler(handler, only_read);
  CHECK((got.bytes == half));
  CHECK(got.error == std::errc::connection_reset);
}

IO_TEST("a cancelled task's stream is reset, unless close or shutdown_write declared it whole") {
  for (const std::string& last : Trace{"nothing", "close", "shutdown_write"}) {
    CAPTURE(last);
    Connection link = co_await connect_over_loopback();
    const auto speak = [&](TcpStream stream) -> Task<> {
      co_await stream.write("words");
      if (last == "close") stream.close();
      if (last == "shutdown_write") stream.shutdown_write();
      co_await forever();
    };
    const auto heard = co_await when_any(speak(std::move(link.client)), [&]() -> Task<> {
      co_await read_some(link.server);
      co_await sleep(1ms);
    });
    const Arrival got = co_await read_until_over(link.server);
    CHECK(std::get<1>(heard).has_value());
    CHECK((got.error == std::errc::connection_reset) == (last == "nothing"));
  }
}

IO_TEST("a stream whose last write stopped part of the way ends with a reset") {
  Connection link = co_await connect_over_loopback();
  co_await timeout(1ms, link.client.write(flood()));
  link.client = {};
  const Arrival got = co_await read_until_over(link.server);
  CHECK(flood().starts_with(got.bytes));
  CHECK(got.error == std::errc::connection_reset);
}

IO_TEST("a writer that owns its stream delivers all, though input is unread") {
  const auto handler = [](TcpStream stream) -> Task<> {
    Writer out(std::move(stream));
    co_await out.write(flood());
  };
  const Arrival got = co_await visit_handler(handler, [](TcpStream& stream) -> Task<Arrival> {
    co_await stream.write("never read");
    co_return co_await read_until_over(stream, 50us);
  });
  CHECK((got.bytes == flood()));
  CHECK(!got.error);
}

IO_TEST("a peer that pauses, and then sends before it reads, gets all") {
  Connection link = co_await connect_over_loopback();
  const std::size_t written = fill_socket(link.server);
  link.server = {};
  // This is longer than any silence that a closer waits out once the peer has it all.
  co_await sleep(2200ms);
  co_await link.client.write("ping");
  co_await sleep(5ms);
  const Arrival got = co_await read_until_over(link.client);
  CHECK(got.bytes.size() == written);
  CHECK(!got.error);
}

TEST_CASE("run waits until the peer has all of a stream that was destroyed") {
  Connection link = run(connect_over_loopback);
  Runtime peer;
  auto got = peer.submit([&]() -> Task<Arrival> {
    co_await sleep(50ms);
    co_await link.client.write("ping");
    co_return co_await read_until_over(link.client);
  });
  const std::size_t written = fill_socket(link.server);
  run([&] { link.server = {}; });
  CHECK(got.get().bytes.size() == written);
}

TEST_CASE("a peer that takes nothing is reset in the end, whether or not the stream was whole") {
  const ShortClosingTimes times;
  for (const bool fails : {false, true}) {
    Connection link = run(connect_over_loopback);
    fill_socket(link.server);
    const auto drop = [&](TcpStream /*stream*/) -> Task<> {
      if (fails) throw std::runtime_error("half way");
      co_return;
    };
    CHECK(run([&] { return attempt(drop(std::move(link.server))); }).message().empty() != fails);
    CHECK(run([&] { return only_read(link.client); }).error == std::errc::connection_reset);
  }
}

IO_TEST("a writer that leaves bytes unsent on a borrowed socket makes it end with a reset") {
  const CapturedLog log;
  for (const bool shuts_down : std::array{false, true}) {
    Connection link = co_await connect_over_loopback();
    fill_socket(link.server);
    CHECK(Writer(link.server).try_write(flood()));
    if (shuts_down) link.server.shutdown_write();
    link.server.close();
    const Arrival got = co_await read_until_over(link.client);
    CHECK(got.error == std::errc::connection_reset);
  }
}

IO_TEST("a writer that owns its stream passes a failure on to it") {
  const CapturedLog log;
  const auto handler = [](TcpStream stream) -> Task<> {
    Writer out(std::move(stream));
    co_await out.write(patterned(300'000));
    throw std::runtime_error("half way");
  };
  const Arrival got = co_await visit_handler(handler, only_read);
  CHECK(got.bytes.size() == 300'000);
  CHECK(got.error == std::errc::connection_reset);
}

IO_TEST("a read that shutdown cuts short fails, and serve logs nothing") {
  const CapturedLog log;
  auto listener = TcpListener::bind("127.0.0.1:0");
  bool stored = false;
  const auto handler = [&](TcpStream stream) -> Task<> {
    co_await stream.write("ready");
    std::array<char, 16> room{};
    while (co_await stream.read(room) > 0) listener.shutdown(1h);
    stored = true;
  };
  Arrival got;
  co_await when_all(listener.serve(handler), [&]() -> Task<> {
    TcpStream client = co_await TcpStream::connect(listener.address());
    co_await client.write("half an upload");
    got = co_await read_until_over(client);
  });
  CHECK(!stored);
  CHECK(got.error == std::errc::connection_reset);
  CHECK(log.lines.empty());
}

IO_TEST("closing a socket that a child has too leaves the stream to the child") {
  Connection link = co_await connect_over_loopback();
  co_await link.client.write("unread");
  const auto let_go = [&](Process& child) -> Task<> {
    link.server.close();
    co_await child.input().write("from the child");
  };
  co_await Command("cat").input(Stdio::pipe).output(link.server).run(let_go);
  const Arrival got = co_await read_until_over(link.client);
  CHECK(got.bytes == "from the child");
}

IO_TEST("the peer of a child's socket is reset if the child fails half way") {
  const CapturedLog log;
  const Arrival got = co_await visit_handler(
      [](TcpStream stream) -> Task<> {
        co_await Command("sh", "-c", "printf half; exit 1").input(stream).output(stream).run();
      },
      only_read);
  CHECK(got.bytes == "half");
  CHECK(got.error == std::errc::connection_reset);
}

IO_TEST("the peer of a child's socket gets all, though its own input is unread") {
  const Arrival got = co_await visit_handler(
      [](TcpStream stream) -> Task<> {
        co_await Command("head", "-c1000000", "/dev/zero").output(stream).run();
      },
      [](TcpStream& stream) -> Task<Arrival> {
        co_await stream.write("unread");
        co_return co_await read_until_over(stream, 2ms);
      });
  CHECK(got.bytes.size() == 1'000'000);
  CHECK(!got.error);
}

IO_TEST("both ends probe for a peer that has vanished, and a read then fails") {
  Connection link = co_await connect_over_loopback();
  for (const TcpStream* end : std::array{&link.client, &link.server}) {
    CHECK(end->option(SOL_SOCKET, SO_KEEPALIVE) == 1);
    CHECK(end->option(IPPROTO_TCP, TCP_KEEPIDLE) == 60);
  }
  // A socket in repair mode closes without a word. That takes CAP_NET_ADMIN.
  if (!outcome_of([&] { link.client.set_option(IPPROTO_TCP, TCP_REPAIR, 1); })) co_return;
  link.server.set_option(IPPROTO_TCP, TCP_KEEPIDLE, 1);
  link.client.close();
  const Result<Buffer> read = co_await attempt(link.server.receive());
  CHECK(read.error() == std::errc::connection_reset);
}
