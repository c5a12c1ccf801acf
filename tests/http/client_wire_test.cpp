// The client, against servers that send given bytes.

#include "web.hpp"

using namespace support;
using http::Response;
using leat::Errc;
using leat::MemoryStream;
using leat::Task;

namespace {

leat::Result<Response> fetched(std::string bytes, const http::ClientOptions& options = {}) {
  Web web(answering(std::move(bytes)));
  web.options = options;
  std::optional<leat::Result<Response>> result;
  web.run([&](http::Client& client) -> Task<> {
    result.emplace(co_await leat::attempt(client.get("http://a/")));
  });
  return *std::move(result);
}

/// What the gzip middleware makes of `text`. The tests with nginx check that against another's.
std::string gzipped(const std::string& text) {
  return leat::simulate([&]() -> Task<std::string> {
    http::Request request("GET", "/", {{"Accept-Encoding", "gzip"}});
    const http::Handler plain = [&](http::Request&) { return Response(text); };
    const http::Middleware gzip = http::gzip({.min_size = 0});
    Response response = co_await gzip(request, plain);
    co_return co_await response.read_body();
  });
}

constexpr std::string_view in_gzip = "Content-Encoding: gzip\r\n";

/// Answers one request, and then ends the connection on reading the next.
Task<> answer_once(MemoryStream stream, std::string last_words) {
  co_await read_head(stream);
  co_await stream.write(ok("fresh"));
  co_await read_head(stream);
  std::ignore = co_await leat::attempt(stream.write(last_words));
}

}  // namespace

TEST_CASE("a response is read in every framing that servers use") {
  for (const char* bytes : {
           "HTTP/1.1 200\r\nA: b c\r\nContent-Length: 4\r\n\r\nbody",
           "HTTP/1.0 200 OK\r\nA: b\r\n\t c\r\n\r\nbody",
           "HTTP/1.1 103 Hints\r\nA: x\r\n\r\nHTTP/1.1 200 OK\r\na:b c \r\n\r\nbody",
           "HTTP/1.1 200 \r\nA: b c\r\nTransfer-Encoding: Chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n",
       }) {
    CAPTURE(bytes);
    const Response response = *fetched(bytes);
    CHECK(response.header("A") == "b c");
    CHECK(response.body() == "body");
  }
}

TEST_CASE("a folded trailer of a response is put on one line") {
  const auto response =
      fetched("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nA: b\r\n c\r\n\r\n");
  CHECK(response->trailers().get("A") == "b c");
}

TEST_CASE("no error quotes the query of a URL") {
  const std::string url = "http://a/path?key=secret";
  Web refusing(answering("HTTP/1.1 403 Forbidden\r\n\r\n"));
  refusing.run([&](http::Client& client) -> Task<> {
    const Response response = co_await client.get(url);
    CHECK(outcome_of([&] { response.check(); }).message() ==
          "GET http://a/path?...: 403 Forbidden");
  });
  Web broken(answering("nonsense\r\n\r\n"));
  broken.run([&](http::Client& client) -> Task<> {
    const auto response = co_await leat::attempt(client.get(url));
    CHECK(response.message().starts_with("GET http://a/path?... ("));
  });
  for (const char* malformed : {"http://a:x/?key=secret", "http://a:x/?to=me@b&key=secret",
                                "http://me:secret?@a:x/", "http://me@a:x/#secret"}) {
    const auto made = outcome_of([&] { http::Url{malformed}; });
    CHECK(made.error() == Errc::malformed);
    CHECK(!mentions(made.message(), "secret"));
  }
}

TEST_CASE("a response that is cut short never looks whole") {
  for (const std::string& whole :
       {ok("body"), std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                "1\r\na\r\n0\r\nT: x\r\n\r\n")}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      CHECK(fetched(whole.substr(0, size)).error() == Errc::truncated);
    }
  }
}

TEST_CASE("a response that breaks the protocol is an error that names the request") {
  for (const std::string& bytes :
       Trace{"SSH-2.0-OpenSSH\r\n", "HTTP/1.1 20 OK\r\n\r\n", "HTTP/1.1 200 OK\nA: b\n\n",
             "HTTP/1.1 101 Switching\r\n\r\n", ok("a", "Content-Length: 2\r\n"),
             ok("0\r\n\r\n", "Transfer-Encoding: chunked\r\n"),
             ok("a", "Transfer-Encoding: gzip\r\n"), ok("a", "A b: c\r\n"),
             ok("not gzip", in_gzip)}) {
    CAPTURE(bytes);
    const auto result = fetched(bytes);
    CHECK(result.error() == Errc::malformed);
    CHECK(result.message().starts_with("GET http://a/ ("));
  }
}

TEST_CASE("a response is taken up to each limit, and refused past it") {
  const http::ClientOptions tight{.header_size = 100, .body_size = 1000};
  const std::string fits(1000, 'x');
  CHECK(fetched(ok(fits), tight)->body() == fits);
  CHECK(fetched(ok(gzipped(fits), in_gzip), tight)->body() == fits);
  std::string interim;
  for (int n = 0; n < 100; ++n) interim += "HTTP/1.1 100 Continue\r\n\r\n";
  for (const std::string& bytes :
       Trace{"HTTP/1.1 200 OK\r\nContent-Length: 1001\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\nx" + fits,
             "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3e9\r\n", ok("", "A: " + fits),
             ok(gzipped(std::string(200'000, 'x')), in_gzip), interim + ok("")}) {
    CHECK(fetched(bytes, tight).error() == Errc::too_large);
  }
}

TEST_CASE("gzip is undone, over several members, and its end is checked") {
  const std::string text = patterned(200'000);
  const std::string packed = gzipped(text);
  const Response twice = *fetched(ok(packed + packed, in_gzip));
  CHECK((twice.body() == text + text));
  CHECK(!twice.header("Content-Encoding"));
  CHECK(fetched(ok(packed.substr(0, packed.size() - 1), in_gzip)).error() == Errc::truncated);
  CHECK(fetched(ok(packed, in_gzip), {.gzip = false})->body() == packed);
}

TEST_CASE("Retry-After may be a date, which is read by the server's clock, and is bounded") {
  const auto delay = [](std::string_view value) {
    const std::string date = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n";
    return fetched(ok("", fmt::format("{}Retry-After: {}\r\n", date, value)))->retry_after();
  };
  CHECK(delay("Sun, 06 Nov 1994 08:50:07 GMT") == 30s);
  CHECK(delay("99999999999999999999999") == 1h);
  for (const char* none : {"Sun, 06 Nov 1994 08:00:00 GMT", "0", "-1", "soon"}) CHECK(!delay(none));
}

TEST_CASE("each wait for a server has a time limit") {
  const auto time_to_fail = [](const std::string& said, const std::string& body) {
    leat::Duration took{};
    Web([&](MemoryStream stream) -> Task<> {
      co_await stream.write(said);
      co_await forever();
    }).run([&](http::Client& client) -> Task<> {
      const Stopwatch watch;
      const auto result = co_await leat::attempt(client.post("http://a/", body));
      CHECK(result.error() == Errc::timed_out);
      took = watch.elapsed();
    });
    return took;
  };
  const http::ClientOptions usual;
  CHECK(time_to_fail("HTTP/1.1 200", "") == usual.response_time);
  CHECK(time_to_fail("HTTP/1.1 200 OK\r\n\r\npart", "") == usual.transfer_time);
  CHECK(time_to_fail("", patterned(200'000)) == usual.transfer_time);

  leat::simulate([&]() -> Task<> {
    const http::Client client({.dial = [](const std::string&) -> Task<leat::AnyStream> {
      co_await forever();
      co_return leat::AnyStream();
    }});
    const Stopwatch watch;
    const auto result = co_await leat::attempt(client.get("http://a/"));
    CHECK(mentions(result.message(), "connect_time"));
    CHECK(watch.elapsed() == usual.connect_time);
  });
}

TEST_CASE("only an idempotent request is repeated when its connection proves stale") {
  for (const char* last_words : {"", "HTTP/1.1 408 Timeout\r\nConnection: close\r\n\r\n"}) {
    Web web([&](MemoryStream stream) { return answer_once(std::move(stream), last_words); });
    web.run([](http::Client& client) -> Task<> {
      co_await client.get("http://a/");
      const Response again = co_await client.get("http://a/");
      CHECK(again.body() == "fresh");
      const auto once = co_await leat::attempt(client.post("http://a/", ""));
      CHECK((once.error() == Errc::truncated || once->status() == 408));
    });
    CHECK(web.dialled.size() == 2);
  }
}

TEST_CASE("a connection that has ended or spoken out of turn is given no request") {
  const auto talkative = [](leat::Duration pause) -> Web::Peer {
    return [pause](MemoryStream stream) -> Task<> {
      co_await read_head(stream);
      co_await stream.write(ok("fresh") + (pause == 0s ? ok("stale") : ""));
      co_await leat::sleep(pause);
      std::ignore = co_await leat::attempt(stream.write(ok("stale")));
      co_await forever();
    };
  };
  for (const Web::Peer& peer : {answering(ok("fresh")), talkative(0s), talkative(1s)}) {
    Web(peer).run([](http::Client& client) -> Task<> {
      for (const char* method : {"POST", "POST", "GET"}) {
        const Response response = co_await client.request(method, "http://a/");
        CHECK(response.body() == "fresh");
        co_await leat::sleep(2s);
      }
    });
  }
}
