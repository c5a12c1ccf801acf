#include "talk.hpp"

using namespace support;
using leat::Task;

namespace {

const http::Limits defaults;

struct Ending {
  Ints statuses;
  leat::Duration after{};
};

Task<> drip(leat::MemoryStream& stream, const Trace& pieces, leat::Duration gap) {
  for (const std::string& piece : pieces) {
    const auto sent = co_await leat::attempt(stream.write(piece));
    if (!sent) break;
    co_await leat::sleep(gap);
  }
  co_await forever();
}

/// Sends the pieces with gaps between them, and waits for the server to close.
Ending send_slowly(const Trace& pieces, leat::Duration gap) {
  http::Server server(sample_routes());
  Ending ending;
  converse(server, [&](leat::MemoryStream& stream) -> Task<> {
    const Stopwatch watch;
    const auto results = co_await leat::when_any(read_to_end(stream), drip(stream, pieces, gap));
    ending = {statuses(split_answers(*std::get<0>(results))), watch.elapsed()};
  });
  return ending;
}

Trace repeated(std::string first, std::size_t count, const std::string& piece) {
  Trace pieces(count + 1, piece);
  pieces[0] = std::move(first);
  return pieces;
}

std::string head_of_size(std::size_t size) {
  const std::size_t bare = request("GET /hello", "X: \r\n").size();
  return request("GET /hello", "X: " + std::string(size - bare, 'x') + "\r\n");
}

}  // namespace

TEST_CASE("headers are taken up to the limit, and refused past it") {
  http::Server server(sample_routes(), {.header_size = 200});
  for (const std::size_t capacity : {1U, 7U, 65'536U}) {
    CHECK(statuses(talk(server, head_of_size(200) + head_of_size(200), capacity)) ==
          Ints{200, 200});
    CHECK(statuses(talk(server, head_of_size(201), capacity)) == Ints{431});
    CHECK(statuses(talk(server, request("GET /" + std::string(200, 'x')), capacity)) == Ints{414});
  }
  CHECK(ask(sample_routes(), head_of_size(defaults.header_size)).status == 200);
  CHECK(ask(sample_routes(), head_of_size(defaults.header_size + 1)).status == 431);
}

TEST_CASE("a body is taken up to the limit, and refused past it before it is read") {
  http::Server server(sample_routes(), {.body_size = 4});
  CHECK(statuses(talk(server, post("/echo", "1234"))) == Ints{200});
  CHECK(statuses(talk(server, post_chunks("2\r\n12\r\n2\r\n34\r\n0\r\n\r\n"))) == Ints{200});
  CHECK(statuses(talk(server, request("POST /echo", "Content-Length: 5\r\n"))) == Ints{413});
  CHECK(statuses(talk(server, post_chunks("2\r\n12\r\n3\r\n"))) == Ints{413});
  CHECK(statuses(talk(server, post_chunks("1;extension\r\n"))) == Ints{413});
  CHECK(statuses(talk(server, post_chunks("ffffffffffffffff\r\n"))) == Ints{413});
}

TEST_CASE("a chunk's size line and the trailers are bounded") {
  http::Server server(sample_routes(), {.header_size = 200});
  std::string trailers;
  for (int i = 0; i < 100; ++i) trailers += "A: b\r\n";
  for (const std::size_t capacity : {1U, 65'536U}) {
    CHECK(statuses(talk(server, post_chunks(std::string(300, '0')), capacity)) == Ints{431});
    CHECK(statuses(talk(server, post_chunks("0\r\n" + trailers + "\r\n"), capacity)) == Ints{431});
  }
}

TEST_CASE("a large body that nobody reads ends the connection") {
  const Answer answer =
      ask(sample_routes(), post("/ignore", patterned(300'000)) + post("/echo", ""));
  CHECK(answer.header("Connection") == "close");
}

TEST_CASE("an idle connection is closed silently, counting from its last response") {
  const Ending silent = send_slowly({}, 0s);
  CHECK(silent.statuses.empty());
  CHECK(silent.after == defaults.idle_time);

  const Ending used = send_slowly(Trace(3, request("GET /hello")), 59s);
  CHECK(used.statuses == Ints{200, 200, 200});
  CHECK(used.after == 2 * 59s + defaults.idle_time);
}

TEST_CASE("blank lines do not keep a connection open") {
  CHECK(send_slowly(Trace(100, "\r\n"), 7s).after == defaults.idle_time);
}

TEST_CASE("headers that trickle in get 408 on time") {
  const Ending ending = send_slowly(repeated("GET /hello HTTP/1.1\r\n", 100, "A: b\r\n"), 3s);
  CHECK(ending.statuses == Ints{408});
  CHECK(ending.after == defaults.header_time);
}

TEST_CASE("a body that trickles in gets 408 on time") {
  const Ending ending =
      send_slowly(repeated(request("POST /echo", "Content-Length: 100\r\n"), 100, "x"), 7s);
  CHECK(ending.statuses == Ints{408});
  CHECK(ending.after == defaults.transfer_time);
}

TEST_CASE("a slow body that keeps its pace may take any time") {
  const std::string head = request("POST /echo", "Content-Length: 655360\r\nConnection: close\r\n");
  const Ending ending = send_slowly(repeated(head, 10, std::string(65'536, 'x')), 29s);
  CHECK(ending.statuses == Ints{200});
  CHECK(ending.after == 290s);
}

TEST_CASE("the time that a handler takes is not held against the client") {
  const auto handler = [](http::Request& request) -> Task<http::Response> {
    co_await leat::sleep(1h);
    co_return http::Response(co_await request.body());
  };
  CHECK(talk(handler, post("/", "a body"), 1).at(0).body == "a body");
}

SIMULATED_TEST("a client that does not read is dropped, and its requests are not piled up") {
  int handled = 0;
  http::Server server([&](http::Request&) {
    ++handled;
    return http::Response(std::string(10'000, 'x'));
  });
  auto [near, far] = leat::stream_pair();
  for (int i = 0; i < 1000; ++i) co_await near.write(request("GET /"));
  const Stopwatch watch;
  co_await server.serve_stream(far);
  CHECK(watch.elapsed() == defaults.transfer_time);
  CHECK(handled < 20);
}

SIMULATED_TEST("draining closes idle connections at once, and answers what has arrived") {
  http::Server server(sample_routes());
  auto idle = leat::stream_pair();
  auto busy = leat::stream_pair();
  co_await busy.first.write(request("GET /slow") + request("GET /hello"));
  const Stopwatch watch;
  const auto stop = [&]() -> Task<> {
    co_await leat::sleep(10ms);
    co_await server.drain();
    CHECK(watch.elapsed() == 1s);
  };
  const auto serve_idle = [&]() -> Task<> {
    co_await server.serve_stream(idle.second);
    CHECK(watch.elapsed() == 10ms);
  };
  co_await leat::when_all(serve_idle(), server.serve_stream(std::move(busy.second)), stop());
  const Answers answers = split_answers(co_await read_to_end(busy.first));
  REQUIRE(statuses(answers) == Ints{200, 200});
  CHECK(answers[1].header("Connection") == "close");
}

TEST_CASE("a silent body gets 408 on time though the handler reads it under short timeouts") {
  http::Server server([](http::Request& request) -> Task<http::Response> {
    for (int round = 0; round < 100; ++round) co_await leat::timeout(7s, request.read_some());
    co_return http::Response();
  });
  converse(server, [](leat::MemoryStream& stream) -> Task<> {
    const Stopwatch watch;
    co_await stream.write(request("POST /", "Content-Length: 1\r\n"));
    const std::string answer = co_await read_to_end(stream);
    CHECK(statuses(split_answers(answer)) == Ints{408});
    CHECK(watch.elapsed() == defaults.transfer_time);
  });
}
