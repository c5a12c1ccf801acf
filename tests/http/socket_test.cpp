#include "talk.hpp"

using namespace support;
using leat::Task;
using leat::TcpStream;

namespace {

/// A server on a loopback port, on two loops.
struct Served {
  explicit Served(http::Handler handler = sample_routes(), const http::Limits& limits = {})
      : server(std::move(handler), limits) {}

  void run(const std::function<Task<>()>& client) {
    const auto use_and_stop = [&]() -> Task<> {
      co_await client();
      co_await server.shutdown(listener, 1min);
    };
    leat::run({.threads = 2}, [&] {
      return leat::when_all(server.serve(listener, {.runs_on = leat::RunsOn::all_loops}),
                            use_and_stop());
    });
  }

  Task<TcpStream> send(std::string bytes) const {
    TcpStream stream = co_await TcpStream::connect(address);
    co_await stream.write(bytes);
    co_return stream;
  }

  Task<Answers> talk(std::string bytes) const {
    TcpStream stream = co_await send(std::move(bytes));
    stream.shutdown_write();
    co_return split_answers(co_await read_to_end(stream));
  }

  http::Server server;
  leat::TcpListener listener = leat::TcpListener::bind("127.0.0.1:0");
  leat::Address address = listener.address();
};

}  // namespace

TEST_SUITE_BEGIN("http sockets");

TEST_CASE_FIXTURE(Served, "a 413 that leaves the body unread arrives whole, with no reset") {
  run([&]() -> Task<> {
    for (const std::size_t size : {32U << 10, 4U << 20}) {
      for (const char* headers : {"", "Connection: close\r\n"}) {
        const Answers answers = co_await talk(post("/ignore", patterned(size), headers));
        REQUIRE(answers.size() == 1);
        CHECK(answers[0].body == http::Response::error(413).body());
      }
    }
  });
}

TEST_CASE_FIXTURE(Served, "a client that half-closes gets all of a large reply") {
  run([&]() -> Task<> {
    const Answers answers = co_await talk(post("/echo", flood()));
    REQUIRE(answers.size() == 1);
    CHECK((answers[0].body == flood()));
  });
}

TEST_CASE("a client that keeps its pace is served, however much the socket has queued") {
  Served served([](http::Request&) { return http::Response(flood()); }, {.transfer_time = 1s});
  served.run([&]() -> Task<> {
    TcpStream stream = co_await served.send(request("GET /", "Connection: close\r\n"));
    std::string bytes;
    for (int step = 1; step <= 30; ++step) {
      while (std::ssize(bytes) < step * 40'000) bytes += co_await read_some(stream);
      co_await leat::sleep(50ms);
    }
    bytes += co_await read_to_end(stream);
    CHECK(bytes.ends_with(flood()));
  });
}

TEST_CASE("a client that stops reading from a socket is dropped") {
  http::Server server([](http::Request&) { return http::Response(flood()); },
                      {.transfer_time = 20ms});
  leat::run([&]() -> Task<> {
    auto listener = leat::TcpListener::bind("127.0.0.1:0");
    TcpStream stream = co_await TcpStream::connect(listener.address());
    co_await stream.write(request("GET /"));
    co_await server.serve_stream(co_await listener.accept());
    const Arrival got = co_await read_until_over(stream);
    CHECK(got.bytes.size() < flood().size());
    CHECK(got.error == std::errc::connection_reset);
  });
}

TEST_CASE_FIXTURE(Served, "many clients pipeline at once, and each gets its own replies") {
  const auto client = [&](int id) -> Task<> {
    std::string bytes;
    Trace bodies;
    for (int i = 0; i < 50; ++i) {
      bytes += post("/echo", bodies.emplace_back(fmt::format("{}-{}", id, i)));
    }
    Trace echoed;
    const Answers answers = co_await talk(bytes);
    for (const Answer& answer : answers) echoed.push_back(answer.body);
    CHECK(echoed == bodies);
  };
  run([&]() -> Task<> {
    co_await leat::with_scope([&](leat::Scope& scope) {
      for (int id = 0; id < 20; ++id) scope.spawn(client, id);
    });
  });
}

TEST_CASE("a handler knows its client's address, and a reset is no failure") {
  const CapturedLog log;
  Served served([](http::Request& r) { return http::Response(r.peer_address()->to_string()); });
  served.run([&]() -> Task<> {
    TcpStream stream = co_await served.send(request("GET /"));
    const std::string answer = co_await read_some(stream);
    CHECK(answer.ends_with(stream.local_address().to_string()));
    co_await stream.write("GET / HT");
    stream.abort();
  });
  CHECK(log.lines.empty());
}

TEST_CASE_FIXTURE(Served, "shutdown closes idle connections, and lets an upload finish") {
  run([&]() -> Task<> {
    std::vector<TcpStream> idle;
    for (int loop = 0; loop < 2; ++loop) {
      idle.push_back(co_await send(request("GET /hello")));
      co_await read_some(idle.back());
    }
    TcpStream upload =
        co_await send(request("POST /echo", "Content-Length: 4\r\nExpect: 100-continue\r\n"));
    co_await read_some(upload);

    const auto finish = [&]() -> Task<> {
      for (TcpStream& stream : idle) {
        const std::string rest = co_await read_to_end(stream);
        CHECK(rest.empty());
      }
      const auto late = co_await leat::attempt(TcpStream::connect(address));
      CHECK(!late);
      co_await upload.write("body");
      const Answers answers = split_answers(co_await read_to_end(upload));
      REQUIRE(answers.size() == 1);
      CHECK(answers[0].body == "body");
      CHECK(answers[0].header("Connection") == "close");
    };
    co_await leat::when_all(server.shutdown(listener, 1min), finish());
  });
}

TEST_CASE("shutdown cancels a handler that outlasts the grace") {
  leat::Event started;
  Served served([&](http::Request&) -> Task<http::Response> {
    started.set();
    co_await forever();
    co_return http::Response();
  });
  served.run([&]() -> Task<> {
    TcpStream stream = co_await served.send(request("GET /"));
    co_await started.wait();
    co_await served.server.shutdown(served.listener, 10ms);
    const Arrival rest = co_await read_until_over(stream);
    CHECK(rest.bytes.empty());
    CHECK(rest.error == std::errc::connection_reset);
  });
}

TEST_SUITE_END();
