#include "web.hpp"

using namespace support;
using http::Request;
using http::Response;
using leat::Task;

namespace {

Task<Response> stamp_route(Request& request, const http::Handler& next) {
  Response response = co_await next(request);
  response.add_header("Route", fmt::format("[{}]", request.route()));
  co_return response;
}

http::Router routes_with(http::Middleware middleware) {
  http::Router router = sample_routes();
  router.get("/fail", [](Request&) -> Response { throw std::runtime_error("boom"); });
  router.get("/busy", [](Request&) -> Response { throw leat::Overloaded(2500ms); });
  router.get("/stream/{name}", [](Request&) {
    return Response::stream([](http::BodyWriter& out) -> Task<> {
      co_await out.write("id:");
      co_await leat::sleep(2s);
      co_await out.write(http::request_id());
    });
  });
  router.use(std::move(middleware));
  return router;
}

Answers talk_to_router(http::Router router, std::string_view bytes) {
  http::Server server(std::move(router), {.body_size = 10});
  return talk(server, bytes);
}

}  // namespace

TEST_CASE("middleware sees every response, with its route") {
  const CapturedLog log;
  const auto seen = [](const std::string& bytes) {
    const Answer answer = talk_to_router(routes_with(stamp_route), bytes).at(0);
    return fmt::format("{} {}", answer.status, answer.header("Route"));
  };
  CHECK(seen(request("GET /stream/a")) == "200 [/stream/{name}]");
  CHECK(seen(request("GET /absent")) == "404 []");
  CHECK(seen(request("GET /fail")) == "500 [/fail]");
  CHECK(seen(request("GET /busy")) == "503 [/busy]");
  CHECK(seen(post("/echo", "more than the limit")) == "413 [/echo]");
  CHECK(seen(post_chunks("zz\r\n")) == "400 [/echo]");
  CHECK(seen(request("GET /hello", "Host: second\r\n")) == "400 [/hello]");
  CHECK(seen(request("GET /../hello")) == "400 []");
  CHECK(seen("nonsense\r\n\r\n") == "400 []");
  CHECK(log.lines == Trace{"error: the handler of GET /fail failed: boom"});
  CHECK(ask(routes_with(stamp_route), request("GET /busy")).header("Retry-After") == "3");
}

TEST_CASE("middleware runs in the order of adding, and may answer or mend a failure") {
  const CapturedLog log;
  http::Router router = routes_with(stamp_route);
  router.use([](Request& request, const http::Handler& next) -> Task<Response> {
    if (request.header("Deny")) co_return Response(401);
    if (request.header("Throw")) throw std::runtime_error("in middleware");
    Response response = co_await next(request);
    co_return request.failure() ? Response(422) : response;
  });
  const Answers answers =
      talk_to_router(router, request("GET /hello", "Deny: 1\r\n") + request("GET /fail") +
                                 request("GET /hello", "Throw: 1\r\n"));
  CHECK(statuses(answers) == Ints{401, 422, 500});
  for (const Answer& answer : answers) CHECK(!answer.header("Route").empty());
  CHECK(log.lines.size() == 1);
}

TEST_CASE("the access log has a line for each response's end, and the request's id is at hand") {
  Trace lines;
  const Answers answers = talk_to_router(
      routes_with(http::access_log([&](std::string_view line) { lines.emplace_back(line); })),
      request("GET /stream/a%0A%20b?secret", "X-Request-Id: r7\r\n") +
          request("GET /hello", "X-Request-Id: not one\r\n") + "nonsense\r\n\r\n");
  REQUIRE(lines.size() == 3);
  CHECK(mentions(answers[0].body, "r7"));
  CHECK(lines[0] == "r7 - GET /stream/a%0A%20b 200 5 2000.000ms");
  const std::string id = answers[1].header("X-Request-Id");
  CHECK(id.size() == 16);
  CHECK(lines[1] == id + " - GET /hello 200 5 0.000ms");
  CHECK(mentions(lines[2], " - - - 400 "));
}

TEST_CASE("each message that is logged for a request begins with its id") {
  const CapturedLog log;
  http::Router router = routes_with(http::access_log());
  router.get("/switch", [](Request& asked) {
    leat::log::warning("asked");
    return Response::upgrade(asked, "other", [](leat::AnyStream&) -> Task<> {
      leat::log::warning("switched");
      co_return;
    });
  });
  talk_to_router(
      std::move(router),
      request("GET /fail", "X-Request-Id: r1\r\n") +
          request("GET /switch", "X-Request-Id: r2\r\nConnection: Upgrade\r\nUpgrade: other\r\n"));
  leat::log::warning("outside");
  CHECK(log.lines == Trace{"error: r1 the handler of GET /fail failed: boom", "warning: r2 asked",
                           "warning: r2 switched", "warning: outside"});
}

TEST_CASE("metrics are kept by route, so that clients cannot add series") {
  const http::Metrics metrics;
  talk_to_router(routes_with(metrics), request("GET /stream/a") + request("GET /stream/b") +
                                           request("ODD /x") + request("STRANGE /y"));
  const std::string page = metrics.prometheus();
  for (const char* line :
       {R"(_requests_total{method="GET",route="/stream/{name}",status="200"} 2)",
        R"(_requests_total{method="other",route="",status="404"} 2)",
        R"(_bucket{method="GET",route="/stream/{name}",le="1"} 0)",
        R"(_bucket{method="GET",route="/stream/{name}",le="2.5"} 2)",
        R"(_bytes_total{method="GET",route="/stream/{name}"} 6)", "_in_flight 0"}) {
    CAPTURE(line);
    CHECK(mentions(page, fmt::format("{}\n", line)));
  }
}

TEST_CASE("CORS lets the listed origins read responses, errors included, and no others") {
  const http::Router router =
      routes_with(http::cors({.origins = {"https://App.test:443/"}, .credentials = true}));
  const std::string ours = "Origin: https://app.test\r\n";
  const std::string theirs = "Origin: https://app.test.evil\r\n";
  const std::string asking =
      "Access-Control-Request-Method: PUT\r\nAccess-Control-Request-Headers: x-a\r\n";
  const Answers answers = talk_to_router(
      router, request("OPTIONS /echo", ours + asking) + request("OPTIONS /echo", theirs + asking) +
                  request("GET /hello", theirs) + post("/echo", "more than the limit", ours));
  REQUIRE(statuses(answers) == Ints{204, 204, 200, 413});
  CHECK(answers[0].header("Access-Control-Allow-Headers") == "x-a");
  for (const std::size_t n : {0U, 3U}) {
    CHECK(answers[n].header("Access-Control-Allow-Origin") == "https://app.test");
    CHECK(answers[n].header("Access-Control-Allow-Credentials") == "true");
  }
  for (const std::size_t n : {1U, 2U}) CHECK(!mentions(answers[n].head, "Access-Control"));
  for (const Answer& answer : answers) CHECK(answer.header("Vary") == "Origin");

  for (const char* origin : {"*", "app.test", "https://app.test/page", "https://*.test"}) {
    CHECK(error_of([&] { return http::cors({.origins = {origin}, .credentials = true}); }) ==
          leat::Errc::misuse);
  }
}

TEST_CASE("gzip compresses text for those who accept it") {
  http::Router router = routes_with(http::gzip());
  router.get("/page/{size}", [](Request& request) {
    Response response(patterned(std::stoul(std::string(request.parameter("size")))));
    response.set_header("Content-Type", request.query("type").value_or("application/json"));
    response.set_header("ETag", "\"v\"");
    return response;
  });
  const auto get = [&](std::string_view path, std::string_view accepted) {
    return ask(router, request(fmt::format("GET {}", path),
                               fmt::format("Accept-Encoding: {}\r\n", accepted)));
  };
  const Answer packed = get("/page/5000", "br, GZIP;q=0.5");
  CHECK(packed.body.size() < 200);
  CHECK(packed.header("ETag") == "W/\"v\"");
  const Answer plain = get("/page/5000", "*, gzip;q=0.0");
  CHECK(plain.body.size() == 5000);
  CHECK(plain.header("Vary") == "Accept-Encoding");
  CHECK(get("/page/5000?type=image/png", "gzip").body.size() == 5000);
  CHECK(get("/page/500", "gzip").body.size() == 500);

  Web(router).run([](http::Client& client) -> Task<> {
    const Response large = co_await client.get("http://a/page/300000");
    CHECK((large.body() == patterned(300'000)));
    const Stopwatch watch;
    Response events = co_await client.stream("GET", "http://a/stream/x");
    const std::string_view first = co_await events.read_some();
    CHECK(first == "id:");
    CHECK(watch.elapsed() < 1s);
  });
}

TEST_CASE("past a limit on concurrency, requests get 503 at once") {
  Web(routes_with(http::limit_concurrency(2))).run([](http::Client& client) -> Task<> {
    const Ints three{0, 1, 2};
    for (int round = 0; round < 2; ++round) {
      const auto all =
          co_await leat::when_all(three, [&](int) { return client.get("http://a/slow"); });
      CHECK(std::ranges::count(all, 503, &Response::status) == 1);
    }
  });
}

TEST_CASE("whole bodies share a budget, past which they get 503, and give it back") {
  http::Router router = sample_routes();
  router.post("/hold", [](Request& request) -> Task<Response> {
    co_await request.body();
    co_await leat::sleep(1s);
    co_return Response();
  });
  Web(router, {.body_memory = 450'000}).run([](http::Client& client) -> Task<> {
    const std::vector<std::size_t> sizes{200'000, 200'000, 200'000, 200'000, 60'000};
    const auto upload = [&](std::size_t size) {
      return client.post("http://a/hold", patterned(size));
    };
    for (int round = 0; round < 2; ++round) {
      const auto all = co_await leat::when_all(sizes, upload);
      CHECK(std::ranges::count(all, 503, &Response::status) == 2);
      CHECK(std::ranges::count(all, 200, &Response::status) == 3);
      CHECK(all.back().status() == 200);
    }
    const Response alone = co_await upload(600'000);
    CHECK(alone.status() == 200);
  });
}
