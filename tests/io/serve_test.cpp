#include <fcntl.h>

#include <ctime>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

template <class S>
Task<std::string> ask(S& stream, std::string text) {
  co_await stream.write(text);
  co_return co_await read_some(stream);
}

Task<std::string> ask_once(Address address, std::string text) {
  TcpStream stream = co_await TcpStream::connect(address);
  co_return co_await ask(stream, std::move(text));
}

}  // namespace

IO_TEST("a handler that fails is logged, and ends alone") {
  const CapturedLog log;
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto handler = [](TcpStream& stream) -> Task<> {
    const std::string request = co_await read_some(stream);
    if (request == "bad") throw std::runtime_error("boom");
    co_await stream.write(request);
  };
  co_await when_any(listener.serve(handler), [&]() -> Task<> {
    const Result<std::string> first = co_await attempt(ask_once(listener.address(), "bad"));
    const std::string second = co_await ask_once(listener.address(), "good");
    CHECK(first.error() == std::errc::connection_reset);
    CHECK(second == "good");
  });
  REQUIRE(log.lines.size() == 1);
  CHECK(mentions(log.lines[0], "127.0.0.1"));
  CHECK(mentions(log.lines[0], "boom"));
}

IO_TEST("a flood of resets is counted, and hides no other failure from the log") {
  const CapturedLog log;
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto handler = [](TcpStream& stream) -> Task<> {
    co_await stream.write("hello");
    co_await read_some(stream);
    throw std::runtime_error("boom");
  };
  co_await when_all(listener.serve(handler), [&]() -> Task<> {
    for (int count = 0; count <= 120; ++count) {
      TcpStream stream = co_await TcpStream::connect(listener.address());
      co_await read_some(stream);
      if (count < 120) stream.abort();
    }
    listener.close();
  });
  REQUIRE(log.lines.size() == 103);
  CHECK(mentions(log.lines[101], "boom"));
  CHECK(mentions(log.lines[102], "20 more connections"));
}

IO_TEST("clients past max_connections wait for a place") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  co_await when_any(listener.serve({.max_connections = 1}, echo), [&]() -> Task<> {
    TcpStream first = co_await TcpStream::connect(listener.address());
    co_await ask(first, "one");
    TcpStream second = co_await TcpStream::connect(listener.address());
    const auto early = co_await timeout(10ms, ask(second, "two"));
    CHECK(early.timed_out());
    first.close();
    const std::string late = co_await read_some(second);
    CHECK(late == "two");
  });
}

TEST_CASE("connections are dealt out over all loops, and a plain thread may shut down") {
  run({.threads = 3}, []() -> Task<> {
    auto listener = TcpListener::bind("127.0.0.1:0");
    const auto handler = [](TcpStream stream) -> Task<> {
      co_await stream.write(std::to_string(loop_index()));
      co_await read_to_end(stream);
    };
    std::vector<TcpStream> clients;
    std::string loops;
    co_await when_all(listener.serve({.runs_on = RunsOn::all_loops}, handler), [&]() -> Task<> {
      for (int count = 0; count < 6; ++count) {
        clients.push_back(co_await TcpStream::connect(listener.address()));
        loops += co_await read_some(clients.back());
      }
      co_await blocking([&] { listener.shutdown(1h); });
    });
    CHECK(loops == "012012");
  });
}

IO_TEST("shutdown stops accepting, ends reads, and lets handlers answer") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto handler = [](TcpStream stream) -> Task<> {
    co_await stream.write("ready");
    const Arrival input = co_await read_until_over(stream);
    CHECK(input.error == Errc::cut_off);
    co_await stream.write("bye " + input.bytes);
  };
  TcpStream client;
  co_await when_all(listener.serve(handler), [&]() -> Task<> {
    client = co_await TcpStream::connect(listener.address());
    co_await read_some(client);
    co_await client.write("now");
    listener.shutdown(1h);
  });
  const std::string last = co_await read_to_end(client);
  const Result<TcpStream> late = co_await attempt(TcpStream::connect(listener.address()));
  CHECK(last == "bye now");
  CHECK(late.error() == std::errc::connection_refused);
}

IO_TEST("a line that shutdown cuts short is no line, but a client's own last line is") {
  for (const bool client_ends : std::array{false, true}) {
    auto listener = TcpListener::bind("127.0.0.1:0");
    Trace seen;
    const auto handler = [&](TcpStream stream) -> Task<> {
      co_await stream.write("ready");
      while (listener.is_open()) co_await sleep(1ms);
      Reader in(stream);
      while (auto line = co_await in.read_line()) seen.push_back(*line);
      seen.push_back("left " + std::string(in.buffered()));
    };
    TcpStream client;
    co_await when_all(listener.serve(handler), [&]() -> Task<> {
      client = co_await TcpStream::connect(listener.address());
      co_await read_some(client);
      co_await client.write("1\n12");
      if (client_ends) client.shutdown_write();
      co_await sleep(5ms);
      listener.shutdown(1h);
    });
    CHECK(seen == (client_ends ? Trace{"1", "12", "left "} : Trace{"1", "left 12"}));
  }
}

IO_TEST("a frame that shutdown cuts short is the end, and the replies before it arrive") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto handler = [&](TcpStream stream) -> Task<> {
    co_await stream.write("ready");
    while (listener.is_open()) co_await sleep(1ms);
    Reader in(stream);
    while (auto frame = co_await in.read_frame()) co_await stream.write(*frame);
    CHECK(in.buffered().size() == 6);
    const auto rest = co_await attempt(in.read_exactly(9));
    CHECK(rest.error() == Errc::cut_off);
    in.consume(6);
    std::array<char, 1> room{};
    const auto more = co_await attempt(in.read(room));
    CHECK(more.error() == Errc::cut_off);
  };
  TcpStream client;
  co_await when_all(listener.serve(handler), [&]() -> Task<> {
    client = co_await TcpStream::connect(listener.address());
    co_await read_some(client);
    co_await client.write(std::string_view("\0\0\0\3one\0\0\0\3tw", 13));
    co_await sleep(5ms);
    listener.shutdown(1h);
  });
  const std::string replies = co_await read_to_end(client);
  CHECK(replies == "one");
}

IO_TEST("closing the listener stops accepting, and serve waits for handlers that read on") {
  for (const std::size_t limit : std::array<std::size_t, 2>{1, 10}) {
    auto listener = TcpListener::bind("127.0.0.1:0");
    co_await when_all(listener.serve({.max_connections = limit}, echo), [&]() -> Task<> {
      TcpStream client = co_await TcpStream::connect(listener.address());
      co_await ask(client, "before");
      listener.close();
      co_await sleep(1ms);
      const Result<TcpStream> late = co_await attempt(TcpStream::connect(listener.address()));
      const std::string reply = co_await ask(client, "after");
      CHECK(late.error() == std::errc::connection_refused);
      CHECK(reply == "after");
    });
  }
}

IO_TEST("shutdown cancels the handlers that outstay the grace") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  Trace destroyed;
  const auto handler = [&](TcpStream stream) -> Task<> {
    const Witness witness(destroyed, "handler");
    co_await stream.write("ready");
    co_await forever();
  };
  const Stopwatch watch;
  co_await when_all(listener.serve(handler), [&]() -> Task<> {
    co_await ask_once(listener.address(), "");
    listener.shutdown(20ms);
  });
  CHECK(watch.elapsed() >= 20ms);
  CHECK(destroyed == Trace{"handler"});
}

IO_TEST("serve returns at once after an earlier shutdown, and when its listener is destroyed") {
  auto early = TcpListener::bind("127.0.0.1:0");
  early.shutdown(1h);
  co_await early.serve(echo);
  CHECK(!early.is_open());

  std::optional<TcpListener> doomed = TcpListener::bind("127.0.0.1:0");
  const auto outcomes = co_await when_all(attempt(doomed->serve(echo)), [&] { doomed.reset(); });
  CHECK(std::get<0>(outcomes).message().empty());
}

IO_TEST("a handler that answers without reading has all of its answer arrive, with no reset") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const std::string answer = patterned(1 << 20);
  const auto handler = [&](TcpStream stream) -> Task<> { co_await stream.write(answer); };
  co_await when_any(listener.serve(handler), [&]() -> Task<> {
    TcpStream client = co_await TcpStream::connect(listener.address());
    co_await client.write(patterned(32'768));
    co_await sleep(10ms);
    co_await client.write("more");
    const std::string got = co_await read_to_end(client);
    CHECK((got == answer));
  });
}

IO_TEST("a handler may pass its stream on, or abort it") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  Channel<TcpStream> passed(1);
  const auto handler = [&](TcpStream stream) -> Task<> {
    const std::string request = co_await read_some(stream);
    if (request == "abort") co_return stream.abort();
    co_await passed.send(std::move(stream));
  };
  co_await when_any(listener.serve(handler), [&]() -> Task<> {
    const Result<std::string> reset = co_await attempt(ask_once(listener.address(), "abort"));
    CHECK(reset.error() == std::errc::connection_reset);

    TcpStream client = co_await TcpStream::connect(listener.address());
    co_await client.write("pass");
    std::optional<TcpStream> stream = co_await passed.receive();
    co_await client.write("still there");
    co_await sleep(1ms);
    const std::string got = co_await read_some(*stream);
    CHECK(got == "still there");
  });
}

// UBSan, which is built together with ASan, opens a pipe to check an object's type. With no
// descriptor left it reports sound objects as invalid.
TEST_CASE("with 32 descriptors and 100 clients, it does not spin, and serves them all in turn" *
          doctest::skip(detail::address_sanitizer)) {
  auto listener = TcpListener::bind("127.0.0.1:0");
  std::vector<TcpStream> clients(100);
  run([&]() -> Task<> {
    for (TcpStream& client : clients) {
      client = co_await TcpStream::connect(listener.address());
      co_await client.write("x");
    }
  });
  CHECK(holds_in_child([&] {
    const CapturedLog log;
    return run([&]() -> Task<bool> {
      // The clients keep their numbers, above the limit, and so free nothing by closing.
      std::vector<TcpStream> moved;
      for (TcpStream& client : clients) {
        moved.push_back(TcpStream::adopt(fcntl(client.native_handle(), F_DUPFD, 200)));
        client.close();
      }
      const rlimit limit{32, 32};
      setrlimit(RLIMIT_NOFILE, &limit);

      int served = 0;
      bool rested = false;
      co_await when_any(listener.serve({.max_connections = 100}, echo), [&]() -> Task<> {
        co_await sleep(20ms);
        const std::clock_t before = std::clock();
        co_await sleep(100ms);
        rested = std::clock() - before < CLOCKS_PER_SEC / 20;
        for (TcpStream& client : moved) {
          client.shutdown_write();
          const std::string reply = co_await read_to_end(client);
          served += reply == "x" ? 1 : 0;
        }
      });
      co_return rested&& served == 100 && log.lines.size() == 1;
    });
  }));
}

IO_TEST("a Unix listener serves, on a path and in the abstract namespace") {
  const ScratchDirectory directory;
  const std::array<std::string, 2> paths{directory / "socket", "@" + directory / "abstract"};
  for (const std::string& path : paths) {
    auto listener = UnixListener::bind(path);
    CHECK(error_of([&] { UnixListener::bind(path); }) == std::errc::address_in_use);
    const auto handler = [](auto stream) -> Task<> { co_await stream.write(flood().substr(0, 3)); };
    co_await when_any(listener.serve(handler), [&]() -> Task<> {
      UnixStream client = co_await UnixStream::connect(path);
      const std::string got = co_await read_to_end(client);
      CHECK(got == "0..");
    });
  }
  const Result<UnixStream> missing = co_await attempt(UnixStream::connect(directory / "none"));
  CHECK(mentions(missing.message(), "connect to " + directory / "none"));
  CHECK(error_of([] { UnixListener::bind(std::string(200, 'x')); }) ==
        std::errc::filename_too_long);
}
