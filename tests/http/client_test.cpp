// The client, against leat's own server.

#include <leat/stages.hpp>

#include "web.hpp"

using namespace support;
using http::Request;
using http::Response;
using leat::Errc;
using leat::Task;

namespace {

http::Router client_routes() {
  http::Router router = sample_routes();
  for (const char* method : {"GET", "POST", "PUT", "DELETE", "PATCH"}) {
    router.add(method, "/describe", describe);
    router.add(method, "/status/{status}", [](Request& request) {
      Response response(std::stoi(std::string(request.parameter("status"))));
      if (const auto to = request.query("to")) response.add_header("Location", *to);
      if (const auto wait = request.query("wait")) response.add_header("Retry-After", *wait);
      return response;
    });
  }
  router.get("/hops/{left}", [](Request& request) {
    const int left = std::stoi(std::string(request.parameter("left")));
    Response response(left == 0 ? 200 : 302, "a body");
    response.add_header("Location", std::to_string(left - 1));
    return response;
  });
  router.post("/mirror", [](Request& request) {
    return Response::stream([&request](http::BodyWriter& out) -> Task<> {
      while (true) {
        const std::string_view piece = co_await request.read_some();
        if (piece.empty()) break;
        co_await out.write(piece);
      }
      out.add_trailer("Done", "yes");
    });
  });
  router.get("/ticks", [](Request&) {
    return Response::stream([](http::BodyWriter& out) -> Task<> {
      for (int tick = 0; tick < 5; ++tick) {
        co_await leat::sleep(20s);
        co_await out.write("tick");
      }
    });
  });
  return router;
}

struct Api : Web {
  Api() : Web(client_routes()) {}
};

Task<> shout_back(leat::AnyStream& stream) {
  co_await stream.write("welcome ");
  const std::string heard = co_await read_some(stream);
  co_await stream.write(heard + "!");
}

}  // namespace

TEST_CASE_FIXTURE(Api, "requests of every method share one connection") {
  options.headers = {{"X-Key", "usual"}, {"X-Other", "kept"}};
  run([](http::Client& client) -> Task<> {
    const Response hello = co_await client.get("http://a.test/hello");
    CHECK(hello.status() == 200);
    CHECK(hello.body() == "hello");
    CHECK(hello.header("content-type") == "text/plain; charset=utf-8");
    const Response head = co_await client.head("http://a.test/hello");
    CHECK(head.header("Content-Length") == "5");
    const Response posted = co_await client.post("http://a.test/echo", "data");
    CHECK(posted.body() == "data");

    const http::RequestOptions more{.headers = {{"x-key", "own"}, {"Content-Length", "99"}}};
    const Response patch =
        co_await client.request("PATCH", "http://a.test/describe?a b", "x", more);
    CHECK(patch.body() ==
          "PATCH /describe?a%20b\r\nHost: a.test\r\nx-key: own\r\nX-Other: kept\r\nUser-Agent: "
          "leat\r\nAccept-Encoding: gzip\r\nContent-Length: 1\r\n\r\nx");
    const auto bad_url = co_await leat::attempt(client.get("a.test"));
    CHECK(bad_url.error() == Errc::malformed);
    const auto bad_method = co_await leat::attempt(client.request("A B", "http://a.test/"));
    CHECK(bad_method.error() == Errc::misuse);
  });
  CHECK(dialled == Trace{"a.test:80"});
}

TEST_CASE_FIXTURE(Api, "each origin has a bounded pool, and further requests wait their turn") {
  options.max_connections = 3;
  run([](http::Client& client) -> Task<> {
    const Stopwatch watch;
    co_await leat::when_all(Ints{0, 1, 2, 3, 4, 5, 6, 7, 8}, [&](int n) {
      return client.get(n < 7 ? "http://a.test/slow" : "http://b.test/slow");
    });
    CHECK(watch.elapsed() == 3s);
  });
  CHECK(dialled.size() == 5);
}

TEST_CASE_FIXTURE(Api, "idle connections are bounded in number and in age") {
  options.max_idle = 2;
  options.idle_time = 10s;
  run([](http::Client& client) -> Task<> {
    for (const char host : std::string_view("abcba")) {
      co_await client.get(fmt::format("http://{}/slow", host));
    }
    co_await leat::sleep(10s);
    co_await client.get("http://a/hello");
  });
  CHECK(dialled == Trace{"a:80", "b:80", "c:80", "a:80", "a:80"});
}

TEST_CASE_FIXTURE(Api, "a connection whose request was cut short is never used again") {
  options.max_connections = 1;
  run([](http::Client& client) -> Task<> {
    const auto slow = co_await leat::timeout(100ms, client.get("http://a/slow"));
    CHECK(slow.timed_out());
    co_await client.stream("GET", "http://a/ticks");
    const auto failing = [](http::BodyWriter& out) -> Task<> {
      co_await out.write("half");
      throw std::runtime_error("no more");
    };
    const auto sent =
        co_await leat::attempt(client.post("http://a/echo", http::Body::stream(failing)));
    CHECK(sent.message() == "no more");
    const Response next = co_await client.get("http://a/hello");
    CHECK(next.body() == "hello");
  });
  CHECK(dialled.size() == 4);
}

TEST_CASE_FIXTURE(Api, "bodies stream both ways, with trailers") {
  run([](http::Client& client) -> Task<> {
    const auto produce = [](http::BodyWriter& out) -> Task<> {
      co_await out.write("one ");
      co_await leat::sleep(1s);
      co_await out.write("two ");
      out.add_trailer("Sum", "3");
    };
    const Response seen = co_await client.put("http://a/describe", http::Body::stream(produce));
    CHECK(seen.body().ends_with("Transfer-Encoding: chunked\r\n\r\none two Sum: 3\r\n"));

    // This is far more than the two directions hold, so it needs reading while writing.
    const std::string large = patterned(500'000);
    const Response mirrored = co_await client.post("http://a/mirror", large);
    CHECK((mirrored.body() == large));
    CHECK(mirrored.trailers().get("Done") == "yes");

    Response ticks = co_await client.stream("GET", "http://a/ticks");
    const Stopwatch watch;
    const auto early = co_await leat::timeout(1s, ticks.read_some());
    CHECK(early.timed_out());
    const std::string_view first = co_await ticks.read_some();
    CHECK(first == "tick");
    CHECK(watch.elapsed() == 20s);
    const std::string& rest = co_await ticks.read_body();
    CHECK(rest.size() == 16);
    co_await client.get("http://a/hello");
  });
  // The server keeps no connection on which it has answered ahead of a large body.
  CHECK(dialled.size() == 2);
}

TEST_CASE_FIXTURE(Api, "a refusal that comes during an upload is the response") {
  run([](http::Client& client) -> Task<> {
    const Stopwatch watch;
    const Response refused = co_await client.post("http://a/ignore", patterned(1'000'000));
    CHECK(refused.status() == 413);
    CHECK(watch.elapsed() == 0s);
  });
}

TEST_CASE_FIXTURE(Api, "ten redirects are followed, and no more") {
  run([](http::Client& client) -> Task<> {
    const Response last = co_await client.get("http://a/hops/10");
    CHECK(last.url().text() == "http://a/hops/0");
    const auto further = co_await leat::attempt(client.get("http://a/hops/11"));
    CHECK(further.error() == Errc::too_large);
    const auto off = co_await leat::attempt(client.get("http://a/status/302?to=ftp://a/"));
    CHECK(off.error() == Errc::malformed);
  });
  CHECK(dialled.size() == 2);
}

TEST_CASE_FIXTURE(Api, "a redirect keeps the method and body only where its status says so") {
  run([](http::Client& client) -> Task<> {
    for (const int status : {301, 302, 303, 307, 308}) {
      const std::string url = fmt::format("http://a/status/{}?to=/describe", status);
      const Response seen = co_await client.post(url, "data");
      CHECK(seen.body().starts_with(status >= 307 ? "POST" : "GET"));
      CHECK(seen.body().ends_with("data") == (status >= 307));
    }
    const auto once = [](http::BodyWriter& out) { return out.write("data"); };
    const Response kept =
        co_await client.post("http://a/status/307?to=/", http::Body::stream(once));
    CHECK(kept.status() == 307);
  });
}

TEST_CASE_FIXTURE(Api, "credentials follow a redirect only within their origin") {
  options.headers = {{"X-Api-Key", "secret"}, {"Cookie", "secret"}, {"Accept", "a/b"}};
  run([](http::Client& client) -> Task<> {
    const std::string start = "http://me:p%40ss@a/status/302?to=";
    const Response near = co_await client.get(start + "http://A:80/describe");
    CHECK(mentions(near.body(), "Authorization: Basic bWU6cEBzcw==\r\n"));
    CHECK(mentions(near.body(), "X-Api-Key"));
    for (const char* target : {"http://b/describe", "//a:81/describe"}) {
      const Response far = co_await client.get(start + target);
      CHECK(mentions(far.body(), "Accept: a/b"));
      CHECK(!mentions(far.body(), "secret"));
      CHECK(!mentions(far.body(), "Authorization"));
    }
  });
}

TEST_CASE_FIXTURE(Api, "check throws for an error, and Overloaded where trying again is safe") {
  run([](http::Client& client) -> Task<> {
    const Response fine = co_await client.get("http://a/status/304");
    fine.check();
    const Response missing = co_await client.get("http://me:secret@a/status/404");
    const auto failure = outcome_of([&] { missing.check(); });
    CHECK(failure.error() == std::error_code(404, http::status_category()));
    CHECK(failure.message() == "GET http://a/status/404: 404 Not Found");

    const Response busy = co_await client.get("http://a/status/429?wait=7");
    CHECK(busy.retry_after() == 7s);
    CHECK_THROWS_AS(busy.check(), leat::Overloaded);
    const Response unsafe = co_await client.post("http://a/status/503", "");
    CHECK(error_of([&] { unsafe.check(); }).value() == 503);
  });
}

TEST_CASE_FIXTURE(Api, "a stage holds off when its requests get a 503, even unchecked") {
  run([](http::Client& client) -> Task<> {
    const Stopwatch watch;
    const auto send = [&](int n) -> Task<> {
      co_await client.post(n == 0 ? "http://a/status/503?wait=5" : "http://a/echo", "");
    };
    const Ints items{0, 1};
    co_await leat::pipeline(items).then({.name = "send", .max_workers = 1}, send).run();
    CHECK(watch.elapsed() >= 5s);
  });
}

TEST_CASE_FIXTURE(Api, "a handler may return a client's response as its own") {
  run([](http::Client& client) -> Task<> {
    http::Server gateway([&](Request& request) {
      return client.stream(request.method(), fmt::format("http://a{}", request.target()));
    });
    auto ends = leat::stream_pair();
    co_await ends.first.write(request("HEAD /hello") + request("GET /hello") +
                              request("POST /mirror", "Connection: close\r\n"));
    co_await gateway.serve_stream(std::move(ends.second));
    const Answers answers = split_answers(co_await read_to_end(ends.first));
    REQUIRE(answers.size() == 3);
    CHECK(answers[0].head == answers[1].head);
    CHECK(answers[1].head ==
          "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: 5\r\n");
    CHECK(answers[1].body == "hello");
    CHECK(answers[2].body == "0\r\nDone: yes\r\n\r\n");
  });
}

TEST_CASE("an upgrade hands the stream over on both sides, with the bytes that were read") {
  http::Router router;
  router.get("/", [](Request& request) { return Response::upgrade(request, "shout", shout_back); });
  const std::string asking = "Connection: keep-alive, Upgrade\r\nUpgrade: Shout\r\n";
  const Answer early = ask(router, request("GET /", asking) + "early");
  CHECK(early.head ==
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: shout\r\nConnection: Upgrade\r\n");
  CHECK(early.body == "welcome early!");
  CHECK(ask(router, request("GET /")).status == 426);

  Web(router).run([](http::Client& client) -> Task<> {
    http::Upgraded upgraded = co_await client.upgrade("http://a/", "shout");
    co_await upgraded.stream.write("late");
    const std::string heard = co_await read_to_end(upgraded.stream);
    CHECK(heard == "welcome late!");
    const auto other = co_await leat::attempt(client.upgrade("http://a/", "whisper"));
    CHECK(other.error().value() == 426);
  });
}

TEST_SUITE("http sockets") {
  TEST_CASE("one client serves several loops, and outlives them") {
    http::Server server(sample_routes());
    const http::Client client({.max_connections = 4, .proxy = ""});
    auto listener = leat::TcpListener::bind("127.0.0.1:0");
    const std::string url = fmt::format("http://{}/echo", listener.address());
    std::atomic<int> right = 0;
    const auto use = [&](int id) -> Task<> {
      for (int n = 0; n < 20; ++n) {
        const std::string body = fmt::format("{}-{}", id, n);
        const Response echoed = co_await client.post(url, body);
        right += echoed.body() == body ? 1 : 0;
      }
    };
    const auto use_and_stop = [&]() -> Task<> {
      co_await leat::with_scope([&](leat::Scope& scope) {
        for (int id = 0; id < 10; ++id) scope.spawn_on(id % 2 == 0 ? 0 : 1, use, id);
      });
      co_await server.shutdown(listener, 1min);
      const auto late = co_await leat::attempt(client.post(url, ""));
      CHECK(late.error() == std::errc::connection_refused);
    };
    leat::run({.threads = 2}, [&] { return leat::when_all(server.serve(listener), use_and_stop); });
    CHECK(right == 200);
  }
}
