#include "talk.hpp"

using namespace support;
using http::Request;
using http::Response;
using http::Url;

TEST_CASE("headers keep their order, and match in any letter case") {
  http::Headers headers{{"Accept", "a"}, {"X", "1"}, {"x", "2"}};
  CHECK(headers.get("X") == "1");
  CHECK(std::ranges::distance(headers) == 3);
  headers.set("x", *headers.get("accept"));
  CHECK(headers.lines() == "Accept: a\r\nx: a\r\n");
  headers.remove("ACCEPT");
  CHECK(headers.lines() == "x: a\r\n");
  CHECK(error_of([&] { headers.add("A", "b\r\nC: d"); }) == leat::Errc::malformed);
}

TEST_CASE("a URL is taken as people write it") {
  const Url url(" HTTPS://me:p%40ss@Example.ORG:443/a b/\xc3\xa9%7e?q=[1]&r=5%#top\r\n");
  CHECK(url.text() == "https://me:p%40ss@example.org/a%20b/%C3%A9%7e?q=%5B1%5D&r=5%25");
  CHECK(url.user_info() == "me:p%40ss");
  CHECK(url.origin() == "https://example.org");
  CHECK(url.port() == 443);
  CHECK(url.path() == "/a%20b/%C3%A9%7e");
  CHECK(url.query() == "q=%5B1%5D&r=5%25");
  CHECK(Url("http://[::1]:8080?a").text() == "http://[::1]:8080/?a");
  CHECK(Url("http://a/x\r\nB: c").target() == "/x%0D%0AB:%20c");
  CHECK(Url("http://a").add_query("q", "b&c").add_query("n", "1").target() == "/?q=b%26c&n=1");
}

TEST_CASE("what is no URL is an error that names the cause, and no password") {
  for (const char* text : {"", "example.org", "ftp://a/", "http://", "http:///a", "http://a:0/",
                           "http://a:65536/", "http://a b/", "http://\xc3\xa9/", "http://a\\@b/"}) {
    CAPTURE(text);
    CHECK(error_of([&] { return Url(text); }) == leat::Errc::malformed);
  }
  const std::string message = outcome_of([] { Url("http://me:secret@a:x/"); }).message();
  CHECK(mentions(message, "port"));
  CHECK(!mentions(message, "secret"));
  CHECK(error_of([] { return Url("http://a/" + std::string(Url::max_size, 'x')); }) ==
        leat::Errc::too_large);
}

TEST_CASE("a reference is resolved against a URL") {
  const Url base("http://a/b/c?d");
  const auto resolved = [&](std::string_view link) { return base.resolve(link).value().text(); };
  CHECK(resolved("") == "http://a/b/c?d");
  CHECK(resolved("../../e f") == "http://a/e%20f");
  CHECK(resolved("?x#y") == "http://a/b/c?x");
  CHECK(resolved("//B:81") == "http://b:81/");
  CHECK(resolved(std::string(30'000, 'x')).size() == 30'011);
  CHECK(!base.resolve("mailto:me@a"));
}

SIMULATED_TEST("a test can make a request, and read any response") {
  http::Router router = sample_routes();
  router.get("/count/{to}", [](Request& request) {
    return Response::stream([&request](http::BodyWriter& out) -> leat::Task<> {
      co_await out.write(request.parameter("to"));
      out.add_trailer("Sum", *request.header("Name"));
    });
  });
  Request echo("POST", "/echo", {}, "hello");
  const Response echoed = co_await router(echo);
  CHECK(echoed.body() == "hello");

  Request count("GET", "/count/%33?x=1", {{"name", "6"}});
  Response counted = co_await router(count);
  co_await counted.read_body();
  CHECK(count.route() == "/count/{to}");
  CHECK(counted.body() == "3");
  CHECK(counted.trailers().get("Sum") == "6");
  CHECK(error_of([] { Request("GET", "/.."); }) == leat::Errc::malformed);
}

TEST_CASE("a path is split before it is decoded") {
  const auto named = [](Request& r) { return Response(std::string(r.parameter("name"))); };
  http::Router router;
  router.get("/ports/{name}", named);
  router.get("/ports/{port}/{name}", named);
  router.get("/files/{name...}", named);
  const auto get = [&](std::string_view path) {
    const Answer answer = ask(router, request(fmt::format("GET {}", path)));
    return answer.status == 200 ? answer.body : std::to_string(answer.status);
  };
  CHECK(get("/ports/ge0%2F7") == "ge0/7");
  CHECK(get("/ports/ge0%2f7/a%2Fb%25") == "a/b%");
  CHECK(get("/ports/a%252Fb") == "a%2Fb");
  CHECK(get("/ports/..a%2Fb..") == "..a/b..");
  CHECK(get("/files/a%252Fb/c") == "a%2Fb/c");
  for (const char* path :
       {"/ports/..%2Fa", "/ports/a%2F%2e%2e", "/ports/a%2F..%2Fb", "/files/a%2Fb", "/ports%2Fa"}) {
    CHECK(get(path) == "404");
  }
  CHECK(Request("GET", "/a%2fb/100%25").path() == "/a%2Fb/100%");
}

TEST_CASE("a target that is a whole URL names the host") {
  const auto host = [](Request& r) { return Response(std::string(r.header("Host").value())); };
  CHECK(ask(host, request("GET http://a.test:81/")).body == "a.test:81");
  CHECK(ask(host, request("GET /", "Expect:\r\n")).body == "test");
  for (const char* line : {"GET *", "GET http:///x", "GET http://me@a.test/", "GET http://a:b/"}) {
    CHECK(ask(host, request(line)).status == 400);
  }
}

TEST_CASE("a Host header is a host with an optional port") {
  const auto status_for = [](std::string_view host) {
    return ask(sample_routes(), fmt::format("GET /hello HTTP/1.1\r\nHost: {}\r\n\r\n", host))
        .status;
  };
  for (const char* host : {"", "a_b.test.", "a:", "10.0.0.1:80", "[::1]", "[::1]:80", "%2Frun"}) {
    CAPTURE(host);
    CHECK(status_for(host) == 200);
  }
  for (const char* host :
       {"a:b", "a:1:2", "::1", "[::1", "[]", "[::1]80", "[a/b]", "a]", "%zz", "a%2"}) {
    CAPTURE(host);
    CHECK(status_for(host) == 400);
  }
}

TEST_CASE("a target has no fragment") {
  for (const char* line : {"GET /open#/../hello", "GET /hello?a#b", "GET http://test/hello#"}) {
    CAPTURE(line);
    CHECK(ask(sample_routes(), request(line)).status == 400);
  }
  CHECK(Request("GET", "/a%23b").path() == "/a#b");
}

TEST_CASE("a 205 has no body, and says so") {
  const Answer answer = ask([](Request&) { return Response(205, "x"); }, request("GET /"));
  CHECK(answer.body.empty());
  CHECK(answer.header("Content-Length") == "0");
}

TEST_CASE("an IPv6 address has one spelling, so a link stays in its origin") {
  const http::Url url("http://[0:0::0001]:8080/a");
  CHECK(url.origin() == "http://[::1]:8080");
  CHECK(url.resolve("/b").value().text() == "http://[::1]:8080/b");
}
