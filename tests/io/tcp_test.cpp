#include <fcntl.h>
#include <malloc.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>

#include "support/backend.hpp"

using namespace leat;
using namespace support;

IO_TEST("a stream carries every kind of byte range, and a literal without its NUL") {
  Connection link = co_await connect_over_loopback();
  const std::vector<std::byte> bytes(2, std::byte{'b'});
  const char* const c_string = "c";
  co_await link.client.write("a");
  co_await link.client.write(bytes);
  co_await link.client.write(c_string);
  co_await link.client.write(std::string("d"));
  co_await link.client.write("");
  co_await link.client.write("e", std::string_view(), std::span(bytes).first(1));
  link.client.shutdown_write();
  const std::string got = co_await read_to_end(link.server);
  CHECK(got == "abbcdeb");
}

IO_TEST("connections know their addresses, send at once and are closed on exec") {
  Connection link = co_await connect_over_loopback();
  CHECK(link.client.local_address() == link.server.peer_address());
  CHECK(link.server.local_address() == link.client.peer_address());
  for (TcpStream* stream : {&link.client, &link.server}) {
    CHECK(stream->option(IPPROTO_TCP, TCP_NODELAY) != 0);
    CHECK(fcntl(stream->native_handle(), F_GETFD) == FD_CLOEXEC);
  }
  link.client.set_option(SOL_SOCKET, SO_KEEPALIVE, true);
  CHECK(link.client.option(SOL_SOCKET, SO_KEEPALIVE) == 1);
}

IO_TEST("a connection that accept had to wait for is closed on exec too") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  auto [server, client] =
      co_await when_all(listener.accept(), TcpStream::connect(listener.address()));
  CHECK(fcntl(server.native_handle(), F_GETFD) == FD_CLOEXEC);
}

IO_TEST("a client that half-closes and reads slowly gets all of an 8 MiB reply") {
  Connection link = co_await connect_over_loopback();
  const std::string reply = patterned(std::size_t{8} << 20);
  std::string got;
  const auto answer = [&]() -> Task<> {
    co_await read_to_end(link.server);
    co_await link.server.write(reply);
    link.server.close();
  };
  const auto ask = [&]() -> Task<> {
    co_await link.client.write("request");
    link.client.shutdown_write();
    co_await sleep(10ms);
    got = co_await read_to_end(link.client);
  };
  co_await when_all(answer, ask);
  CHECK((got == reply));
}

IO_TEST("concurrent writes never interleave") {
  Connection link = co_await connect_over_loopback();
  const std::string a(std::size_t{6} << 20, 'a');
  const std::string b(a.size(), 'b');
  const std::vector<Bytes> many(3000, Bytes(std::string_view(b).substr(0, 1000)));
  std::string got;
  const auto send = [&]() -> Task<> {
    co_await when_all(link.client.write(a), link.client.write(b, a), link.client.write(many));
    link.client.close();
  };
  co_await when_all(send, [&]() -> Task<> { got = co_await read_to_end(link.server); });
  CHECK((got == a + b + a + b.substr(0, 3'000'000)));
}

IO_TEST("a cancelled read leaves its buffer alone, and the next read gets the bytes") {
  Connection link = co_await connect_over_loopback();
  std::string room(16, ' ');
  const auto first = co_await timeout(1ms, link.server.read(room));
  CHECK(first.timed_out());
  std::fill(room.begin(), room.end(), '#');
  co_await link.client.write("hello");
  co_await sleep(1ms);
  const std::string got = co_await read_some(link.server);
  CHECK(room == std::string(16, '#'));
  CHECK(got == "hello");
}

IO_TEST("reads that race their timeouts lose nothing") {
  Connection link = co_await connect_over_loopback();
  const std::string sent = patterned(2000);
  std::string got;
  const auto send = [&]() -> Task<> {
    for (std::size_t at = 0; at < sent.size(); at += 5) {
      co_await link.client.write(std::string_view(sent).substr(at, 5));
      co_await sleep(std::chrono::microseconds(at % 90));
    }
  };
  const auto receive = [&]() -> Task<> {
    for (int round = 0; got.size() < sent.size(); ++round) {
      auto part = co_await timeout(std::chrono::microseconds(round % 80), link.server.receive());
      if (!part.timed_out()) got += part.value().view();
    }
  };
  co_await when_all(send, receive);
  CHECK(got == sent);
}

IO_TEST("a read that is ready is tried even with no time left") {
  Connection link = co_await connect_over_loopback();
  co_await timeout(1ms, read_some(link.server));
  for (int round = 0; round < 20; ++round) {
    REQUIRE(::write(link.client.native_handle(), "x", 1) == 1);
    const auto got = co_await timeout(0s, link.server.receive());
    REQUIRE(!got.timed_out());
  }
}

IO_TEST("the end of the stream is seen when it comes together with the last bytes") {
  Connection link = co_await connect_over_loopback();
  std::string got;
  const auto send = [&] {
    CHECK(::write(link.client.native_handle(), "last", 4) == 4);
    link.client.close();
  };
  co_await when_all([&]() -> Task<> { got = co_await read_to_end(link.server); }, send);
  CHECK(got == "last");
}

IO_TEST("after a write is cancelled part of the way, further writes fail") {
  Connection link = co_await connect_over_loopback();
  const auto let_it_start = [&]() -> Task<> {
    // One that is cancelled while it waits its turn has no effect.
    const auto queued = co_await timeout(1ms, link.client.write("queued"));
    CHECK(queued.timed_out());
  };
  const auto outcomes = co_await when_all(when_any(link.client.write(flood()), let_it_start),
                                          attempt(link.client.write("behind")));
  CHECK(std::get<1>(outcomes).error() == Errc::closed);
  link.client.close();
  const std::string got = co_await read_to_end(link.server);
  CHECK(flood().starts_with(got));
}

TEST_CASE("closing wakes the tasks that wait in read and write, and the peer sees the end") {
  bool destroy = false;
  SUBCASE("by close") {}
  SUBCASE("by destruction") {
    destroy = true;
  }
  run([&]() -> Task<> {
    Connection link = co_await connect_over_loopback();
    const auto close = [&]() -> Task<> {
      co_await sleep(5ms);
      if (destroy) link.client = TcpStream();
      link.client.close();
    };
    const auto outcomes =
        co_await when_all(attempt(link.client.receive()), attempt(link.client.receive()),
                          attempt(link.client.write(flood())), close);
    CHECK(std::get<0>(outcomes).error() == Errc::closed);
    CHECK(std::get<1>(outcomes).error() == Errc::closed);
    CHECK(std::get<2>(outcomes).error() == Errc::closed);
    const Result<> later = co_await attempt(link.client.write("x"));
    CHECK(later.error() == Errc::closed);
    const Arrival got = co_await read_until_over(link.server);
    CHECK(flood().starts_with(got.bytes));
    // Only `close` declares that the part of a write is all that there is.
    CHECK((got.error == std::errc::connection_reset) == destroy);
  });
}

IO_TEST("closing a listener wakes accept, and frees the port at once") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto close = [&]() -> Task<> {
    co_await sleep(1ms);
    listener.close();
    CHECK(TcpListener::bind(listener.address()).is_open());
  };
  const auto outcomes = co_await when_all(attempt(listener.accept()), close);
  CHECK(std::get<0>(outcomes).error() == Errc::closed);
}

IO_TEST("abort resets the peer, whose writes then fail without a signal") {
  Connection link = co_await connect_over_loopback();
  const std::string peer = link.server.peer_address().to_string();
  link.client.abort();
  const Result<Buffer> read = co_await attempt(link.server.receive());
  CHECK(read.error() == std::errc::connection_reset);
  const Result<> written = co_await attempt(link.server.write("x"));
  CHECK(written.error() == std::errc::broken_pipe);
  CHECK(mentions(written.message(), "write to " + peer));
}

IO_TEST("a peer that sends 1 GiB to a task that does not read is held up") {
  Connection link = co_await connect_over_loopback();
  co_await link.client.write("x");
  co_await link.server.receive();
  int sent = 0;
  co_await timeout(100ms, [&]() -> Task<> {
    for (; sent < 1024; ++sent) co_await link.client.write(std::span(flood()).first(1 << 20));
  });
  CHECK(sent < 64);
}

TEST_CASE("an idle stream moves between loops") {
  run({.threads = 2}, []() -> Task<> {
    Connection link = co_await connect_over_loopback();
    for (std::size_t round = 0; round < 20; ++round) {
      const auto send = [&]() -> Task<> {
        co_await sleep(200us);
        co_await link.client.write("ping");
      };
      const auto got =
          co_await when_all(on_loop(round % 2, [&] { return read_some(link.server); }), send);
      CHECK(std::get<0>(got) == "ping");
    }
  });
}

TEST_CASE("a buffer may be destroyed on any thread, and after run has returned") {
  const Buffer kept = run([]() -> Task<Buffer> {
    Connection link = co_await connect_over_loopback();
    co_await link.client.write("one");
    Buffer first = co_await link.server.receive();
    co_await blocking([](Buffer buffer) { CHECK(buffer.view() == "one"); }, std::move(first));
    co_await link.client.write("two");
    co_return co_await link.server.receive();
  });
  CHECK(kept.view() == "two");
}

TEST_CASE("a loop that frees the buffers of another does not hoard them") {
  run({.threads = 2}, []() -> Task<> {
    auto pair = UnixStream::pair();
    const std::size_t before = mallinfo2().uordblks;
    for (int count = 0; count < 300; ++count) {
      co_await pair.first.write("x");
      Buffer bytes = co_await pair.second.receive();
      co_await on_loop(1, [&] { bytes = Buffer(); });
    }
    CHECK(mallinfo2().uordblks < before + 30 * detail::block_size);
  });
}

IO_TEST("a loop that always has work still serves its sockets") {
  const auto spin = []() -> Task<> {
    while (true) co_await yield();
  };
  const auto talk = []() -> Task<std::string> {
    Connection link = co_await connect_over_loopback();
    auto both = co_await when_all(read_some(link.server), link.client.write("heard"));
    co_return std::get<0>(both);
  };
  const auto outcomes = co_await when_any(spin, talk);
  CHECK(std::get<1>(outcomes) == "heard");
}

IO_TEST("an adopted socket that blocks is used without blocking, and keeps its flags") {
  Connection link = co_await connect_over_loopback();
  const int fd = dup(link.server.native_handle());
  link.server.close();
  fcntl(fd, F_SETFL, 0);
  TcpStream adopted = TcpStream::adopt(fd);
  const auto silence = co_await timeout(1ms, adopted.receive());
  const auto full = co_await timeout(5ms, adopted.write(flood()));
  CHECK(silence.timed_out());
  CHECK(full.timed_out());
  CHECK(adopted.peer_address() == link.client.local_address());
  CHECK((fcntl(fd, F_GETFL) & O_NONBLOCK) == 0);
  CHECK(outcome_of([&] { UnixStream::adopt(fd); }).error() == Errc::misuse);
}
