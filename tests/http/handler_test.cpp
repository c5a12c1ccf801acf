#include "talk.hpp"

using namespace support;
using namespace std::string_literals;
using http::Request;
using http::Response;
using leat::Task;

namespace {

const std::string any = request("GET /");

http::Handler streaming(Response::Producer producer, std::optional<std::uint64_t> length = {}) {
  return [=](Request&) { return Response::stream(producer, length); };
}

Task<> two_pieces(http::BodyWriter& out) {
  co_await out.write("one");
  co_await out.write("");
  co_await out.write("0123456789");
}

}  // namespace

TEST_CASE("a handler sees the request's parts") {
  const auto handler = [](Request& request) {
    CHECK(request.method() == "PUT");
    CHECK(request.target() == "/x/..//a%20b+/.?q=1+%26&flag&q=2&odd=5%");
    CHECK(request.path() == "/a b+/");
    CHECK(request.query() == "q=1+%26&flag&q=2&odd=5%");
    CHECK(request.query("q") == "1 &");
    CHECK(request.query("flag") == "");
    CHECK(request.query("odd") == "5%");
    CHECK(!request.query("other"));
    CHECK(request.header("x-NAME") == "a: b");
    CHECK(request.header("Empty") == "");
    CHECK(!request.header("X"));
    CHECK(request.headers().size() == 4);
    CHECK(request.content_length() == 0U);
    CHECK(!request.peer_address());
    return Response();
  };
  const std::string bytes = request("PUT /x/..//a%20b+/.?q=1+%26&flag&q=2&odd=5%",
                                    "X-Name: \ta: b \r\nEmpty:\r\nx-name: second\r\n");
  CHECK(ask(handler, bytes).status == 200);
}

TEST_CASE("views of the headers outlast the reading of a long body") {
  const auto handler = [](Request& request) -> Task<Response> {
    const std::string_view name = *request.header("Name");
    const std::string& body = co_await request.body();
    co_return Response(fmt::format("{} {} {}", request.path(), name, body.size()));
  };
  for (const std::size_t capacity : {50U, 65'536U}) {
    const std::string bytes = post("/path", patterned(100'000), "Name: value\r\n");
    CHECK(talk(handler, bytes, capacity).at(0).body == "/path value 100000");
  }
}

TEST_CASE("a read of the body that times out loses nothing") {
  http::Server server([](Request& request) -> Task<Response> {
    while (true) {
      const auto body = co_await leat::timeout(3ms, request.body());
      if (!body.timed_out()) co_return Response(body.value());
    }
  });
  converse(server, [](leat::MemoryStream& stream) -> Task<> {
    for (const char c : post_chunks("2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")) {
      co_await stream.write(std::string(1, c));
      co_await leat::sleep(5ms);
    }
    const std::string answer = co_await read_some(stream);
    CHECK(answer.ends_with("\r\n\r\nabc"));
  });
}

TEST_CASE("a router goes by method and path, in the order of its routes") {
  http::Router router;
  router.get("/users/me", [](Request&) { return Response("me"); });
  router.get("/users/{id}", [](Request& r) { return Response(std::string(r.parameter("id"))); });
  router.add("DELETE", "/users/{id}", [](Request&) { return Response(204); });
  router.get("/{a}/x/{rest...}", [](Request& r) {
    return Response(fmt::format("{},{}", r.parameter("a"), r.parameter("rest")));
  });
  CHECK(ask(router, request("GET /users/me")).body == "me");
  CHECK(ask(router, request("GET /x/%2e%2e//users/%6De")).body == "me");
  CHECK(ask(router, request("GET /users/a%20b?c")).body == "a b");
  CHECK(ask(router, request("DELETE /users/7")).status == 204);
  CHECK(ask(router, request("GET /p/x/q/r/")).body == "p,q/r/");
  CHECK(ask(router, request("GET /p/x/")).body == "p,");
  for (const char* line : {"GET /", "GET /users", "GET /users/", "GET /users/7/", "OPTIONS *"}) {
    CHECK(ask(router, request(line)).status == 404);
  }
  const Answer wrong = ask(router, request("PUT /users/7"));
  CHECK(wrong.status == 405);
  CHECK(wrong.header("Allow") == "DELETE, GET, HEAD");
}

TEST_CASE("the earliest route wins, however much more of the path a later one spells out") {
  const std::vector<std::string> patterns{"/a/b/c", "/a/{x}/c", "/{x}/b/{y}", "/a/{rest...}",
                                          "/{rest...}"};
  for (std::size_t first = 0; first < patterns.size(); ++first) {
    http::Router router;
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      router.get(patterns[(first + i) % patterns.size()],
                 [](Request& r) { return Response(std::string(r.route())); });
    }
    CHECK(ask(router, request("GET /a/b/c")).body == patterns[first]);
  }
}

TEST_CASE("each of many routes is found, also in a copy of the router") {
  http::Router router;
  std::string requests;
  Trace wanted;
  for (int i = 0; i < 300; ++i) {
    const int name = i * 7919 % 1000;
    router.get(fmt::format("/{}/{{id}}", name), [name](Request& r) {
      return Response(fmt::format("{} {}", name, r.parameter("id")));
    });
    requests += request(fmt::format("GET /{}/{}", name, i));
    wanted.push_back(fmt::format("{} {}", name, i));
  }
  Trace bodies;
  for (const Answer& answer : talk(router, requests)) bodies.push_back(answer.body);
  CHECK(bodies == wanted);
}

TEST_CASE("a route that could never match is an error") {
  http::Router router = sample_routes();
  for (const char* pattern : {"", "a", "/a//b", "/{}", "/{a", "/a{b}", "/{a...}/b", "/hello"}) {
    CAPTURE(pattern);
    CHECK(error_of([&] { router.get(pattern, sample_routes()); }) == leat::Errc::misuse);
  }
}

TEST_CASE("a handler that throws gives a 500 and a log line, and the connection goes on") {
  const CapturedLog log;
  const Answers answers = talk([](Request&) -> Response { throw std::runtime_error("secret"); },
                               request("GET /a%0Ab") + any);
  REQUIRE(statuses(answers) == Ints{500, 500});
  CHECK(!mentions(answers[0].body, "secret"));
  REQUIRE(log.lines.size() == 2);
  CHECK(log.lines[1] == "error: the handler of GET / failed: secret");
  CHECK(!mentions(log.lines[0], "\n"));
}

TEST_CASE("failed handlers are logged 100 a minute, and the rest are counted") {
  const CapturedLog log;
  std::string requests;
  for (int count = 0; count < 130; ++count) requests += request("GET /");
  const auto fail = [](http::Request&) -> http::Response { throw std::runtime_error("boom"); };
  CHECK(statuses(talk(fail, requests)) == Ints(130, 500));
  REQUIRE(log.lines.size() == 102);
  CHECK(mentions(log.lines.back(), "30 more failed HTTP handlers"));
}

TEST_CASE("a handler whose call is shed gives a 503") {
  const auto shed = [](Request&) -> Response { throw std::system_error(leat::Errc::overloaded); };
  CHECK(ask(shed, any).status == 503);
}

TEST_CASE("no header can split a response or change its framing") {
  Response response;
  for (const std::string& value : {"a\r\nB: c"s, "a\nb"s, "a\rb"s, "a\0b"s, "a\x7f"s}) {
    CHECK(error_of([&] { response.add_header("A", value); }) == leat::Errc::malformed);
    CHECK(error_of([&] { response.set_header(value, "a"); }) == leat::Errc::malformed);
  }
  for (const char* name : {"", "A B", "A:"}) {
    CHECK(error_of([&] { response.add_header(name, "a"); }) == leat::Errc::malformed);
  }
  for (const char* name : {"content-length", "Transfer-Encoding", "CONNECTION", "Date"}) {
    CHECK(error_of([&] { response.set_header(name, "1"); }) == leat::Errc::misuse);
  }
  CHECK(error_of([&] { response.set_status(100); }) == leat::Errc::misuse);

  const CapturedLog log;
  const auto redirect = [](Request& request) {
    Response moved(302);
    moved.set_header("Location", request.query("to").value());
    return moved;
  };
  const Answer answer = ask(redirect, request("GET /?to=x%0D%0ASet-Cookie:+a"));
  CHECK(answer.status == 500);
  CHECK(!mentions(answer.head, "Cookie"));
}

TEST_CASE("set_header replaces, add_header adds, and a header may be of any size") {
  const std::string large(100'000, 'x');
  const auto handler = [&](Request&) {
    Response response("{}");
    response.add_header("content-type", "a/b");
    response.add_header("Set-Cookie", "a");
    response.add_header("Set-Cookie", *response.header("set-cookie"));
    response.set_header("Content-Type", "application/json");
    response.add_header("Large", large);
    response.close_connection();
    return response;
  };
  const Answer answer = ask(handler, any + any);
  CHECK(answer.head ==
        "HTTP/1.1 200 OK\r\nSet-Cookie: a\r\nSet-Cookie: a\r\n"
        "Content-Type: application/json\r\nLarge: " +
            large + "\r\nContent-Length: 2\r\nConnection: close\r\n");
  CHECK(answer.body == "{}");
}

TEST_CASE("a streamed body is framed by chunks, by its length, or by the end of the stream") {
  const Answers chunked = talk(streaming(two_pieces), any + request("HEAD /"));
  REQUIRE(chunked.size() == 2);
  CHECK(chunked[0].header("Transfer-Encoding") == "chunked");
  CHECK(chunked[0].body == "3\r\none\r\na\r\n0123456789\r\n0\r\n\r\n");
  CHECK(chunked[1].body.empty());

  const Answer sized = ask(streaming(two_pieces, 13), any);
  CHECK(sized.header("Content-Length") == "13");
  CHECK(sized.body == "one0123456789");

  const Answer old =
      ask(streaming(two_pieces), "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" + any);
  CHECK(old.header("Transfer-Encoding").empty());
  CHECK(old.body == "one0123456789");
}

TEST_CASE("a streamed body that goes wrong is logged, and does not look whole") {
  const CapturedLog log;
  const auto fails = [](http::BodyWriter& out) -> Task<> {
    co_await out.write("one");
    throw std::runtime_error("lost");
  };
  CHECK(ask(streaming(fails), any + any).body == "3\r\none\r\n");
  CHECK(ask(streaming(two_pieces, 5), any + any).body == "one");
  CHECK(ask(streaming(two_pieces, 20), any + any).body == "one0123456789");
  CHECK(log.lines.size() == 3);
}

TEST_CASE("a body streams both ways at once") {
  http::Server server([](Request& request) {
    return Response::stream([&request](http::BodyWriter& out) -> Task<> {
      while (true) {
        const std::string_view piece = co_await request.read_some();
        if (piece.empty()) co_return;
        co_await out.write(piece);
      }
    });
  });
  converse(server, [](leat::MemoryStream& stream) -> Task<> {
    co_await stream.write(
        request("POST /", "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n"));
    const std::string heads = co_await read_some(stream);
    CHECK(statuses(split_answers(heads)) == Ints{100, 200});
    for (const std::string chunk : {"2\r\nab\r\n", "1\r\nc\r\n", "0\r\n\r\n"}) {
      co_await stream.write(chunk);
      const std::string echoed = co_await read_some(stream);
      CHECK(echoed == chunk);
    }
  });
}

TEST_CASE("an endless producer stops quietly when its client goes") {
  const CapturedLog log;
  http::Server server(streaming([](http::BodyWriter& out) -> Task<> {
    while (true) co_await out.write("more");
  }));
  converse(server, [](leat::MemoryStream& stream) -> Task<> {
    co_await stream.write(any);
    co_await read_some(stream);
    stream.close();
  });
  CHECK(log.lines.empty());
}
