// The client's HTTP/2, against leat's own server and against one that writes its own frames.

#include <random>

#include "frames.hpp"
#include "web.hpp"

using namespace support;
using http::Request;
using http::Response;
using leat::Errc;
using leat::Task;

namespace {

struct Http2Web : Web {
  template <class... Args>
  explicit Http2Web(Args... args) : Web(std::move(args)...) {
    options.versions = http::Versions::only_http2;
  }
};

/// A server that greets, runs `script`, and then waits for the client to close.
Web::Peer scripted(std::function<Task<>(RawPeer&)> script) {
  return [steps = std::move(script)](leat::MemoryStream stream) -> Task<> {
    RawPeer peer(stream);
    co_await peer.greet_client();
    co_await steps(peer);
    co_await peer.farewell();
  };
}

std::string status_frame(std::uint32_t stream, int status, std::uint8_t flags = end_stream) {
  return headers_frame(stream, {{":status", std::to_string(status)}}, flags);
}

/// What a GET fails with, if the server answers it with those bytes.
std::error_code failure_after(const std::string& bytes) {
  Http2Web web(scripted([&](RawPeer& peer) -> Task<> {
    co_await peer.next(NGHTTP2_HEADERS);
    co_await peer.send(bytes);
  }));
  web.options.header_size = 1000;
  web.options.body_size = 4;
  std::error_code code;
  web.run([&](http::Client& client) -> Task<> {
    const auto response = co_await leat::attempt(client.get("http://test/"));
    code = response.error();
  });
  return code;
}

Response mirror(Request& request) {
  return Response::stream([&request](http::BodyWriter& out) -> Task<> {
    while (true) {
      const std::string_view piece = co_await request.read_some();
      if (piece.empty()) break;
      co_await out.write(piece);
    }
    out.add_trailer("Heard", request.trailers().get("Said").value_or("nothing"));
  });
}

Task<> get_many(const http::Client& client, std::string url, std::size_t count) {
  co_await leat::when_all(Ints(count), [&](int) -> Task<> {
    const Response response = co_await client.get(url);
    CHECK(response.status() == 200);
  });
}

}  // namespace

TEST_CASE("a server that answers HTTP/2 in HTTP/1 is named as the cause") {
  Http2Web web(Web::Peer([](leat::MemoryStream stream) -> Task<> {
    co_await stream.write("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n");
    co_await leat::sleep(1s);
  }));
  web.run([&](http::Client& client) -> Task<> {
    const auto response = co_await leat::attempt(client.get("http://test/"));
    CHECK(mentions(response.message(), "does not answer in HTTP/2"));
  });
}

TEST_CASE(
    "requests share HTTP/2 connections, as far as the server's limit and the client's allow") {
  Http2Web web(sample_routes(), http::Limits{.max_streams = 40});
  web.options.max_connections = 100;
  web.run([&](http::Client& client) -> Task<> {
    const Stopwatch watch;
    co_await get_many(client, "http://test/slow", 300);
    CHECK(std::chrono::round<std::chrono::seconds>(watch.elapsed()) == 3s);
  });
  CHECK(web.dialled.size() == 3);
}

TEST_CASE("bodies of any size and their trailers go both ways at once, beside requests given up") {
  http::Router router = sample_routes();
  router.post("/mirror", mirror);
  Http2Web web(std::move(router));
  web.run([](http::Client& client) -> Task<> {
    std::mt19937 random(7);
    co_await leat::when_all(Ints(60), [&](int) -> Task<> {
      const std::string text = patterned(random() % (std::size_t{4} << random() % 19));
      const auto produce = [&](http::BodyWriter& out) -> Task<> {
        for (std::string_view rest = text; !rest.empty();) {
          const std::string_view piece = rest.substr(0, random() % 100'000);
          co_await out.write(piece);
          rest.remove_prefix(piece.size());
          co_await leat::sleep(random() % 3 * 1ms);
        }
        out.add_trailer("Said", "all");
      };
      co_await leat::timeout(random() % 4 * 1ms,
                             client.post("http://test/mirror", http::Body::stream(produce)));
      const Response streamed =
          co_await client.post("http://test/mirror", http::Body::stream(produce));
      CHECK((streamed.body() == text));
      CHECK(streamed.trailers().get("Heard") == "all");
      const Response whole = co_await client.post("http://test/echo", text);
      CHECK((whole.body() == text));
    });
  });
  CHECK(web.dialled.size() == 1);
}

TEST_CASE("a body that nobody reads holds back its own producer, and no other stream") {
  std::size_t produced = 0;
  const auto endless = [&](http::BodyWriter& out) -> Task<> {
    const std::string piece(10'000, 'x');
    for (produced = 0;; produced += piece.size()) co_await out.write(piece);
  };
  std::optional<http::Outcome> outcome;
  http::Router router = sample_routes();
  router.get("/endless", [&](Request& request) {
    request.on_end([&](const http::Outcome& given) { outcome = given; });
    return Response::stream(endless);
  });
  router.post("/deaf", [](Request&) -> Task<Response> {
    co_await leat::sleep(10s);
    co_return Response(403, "no");
  });
  Http2Web web(std::move(router));
  web.run([&](http::Client& client) -> Task<> {
    {
      const Response unread = co_await client.stream("GET", "http://test/endless");
      co_await get_many(client, "http://test/slow", 3);
      CHECK(produced == 260'000);
    }
    co_await leat::sleep(1ms);
    CHECK(outcome.value().body_size == 256 * 1024);
    CHECK_FALSE(outcome.value().whole);

    const Response refusal = co_await client.post("http://test/deaf", http::Body::stream(endless));
    CHECK(refusal.body() == "no");
    CHECK(produced == 60'000);
  });
  CHECK(web.dialled.size() == 1);
}

TEST_CASE("a long response takes turns with the others on its connection") {
  http::Router router;
  router.get("/{size}", [](Request& request) {
    return Response(patterned(std::stoul(std::string(request.parameter("size")))));
  });
  Http2Web(std::move(router)).run([](http::Client& client) -> Task<> {
    const auto ends =
        co_await leat::when_any(client.get("http://test/250000"), client.get("http://test/20000"));
    CHECK_FALSE(std::get<0>(ends).has_value());
  });
}

TEST_CASE("over HTTP/2, middleware runs, HEAD has no body, and a part never looks like the whole") {
  const CapturedLog log;
  http::Router router = sample_routes();
  router.use(http::gzip());
  router.get("/text", [](Request& request) {
    Response response(patterned(5000));
    response.add_header("Version", request.version());
    response.add_header("Keep-Alive", "which HTTP/2 forbids");
    return response;
  });
  router.get("/broken", [](Request&) {
    return Response::stream([](http::BodyWriter& out) -> Task<> {
      co_await out.write("a part");
      throw std::runtime_error("no more");
    });
  });
  Http2Web(std::move(router)).run([](http::Client& client) -> Task<> {
    const Response text = co_await client.get("http://test/text");
    CHECK((text.body() == patterned(5000)));
    CHECK(text.header("Version") == "HTTP/2");
    CHECK(text.header("Vary") == "Accept-Encoding");
    const Response head = co_await client.head("http://test/hello");
    CHECK(head.body().empty());
    CHECK(head.header("Content-Length").value_or("0") != "0");
    const auto broken = co_await leat::attempt(client.get("http://test/broken"));
    CHECK(broken.error() == Errc::truncated);
    const auto cut_short =
        http::Body::stream([](http::BodyWriter& out) { return out.write("a"); }, 2);
    const auto upload = co_await leat::attempt(client.post("http://test/echo", cut_short));
    CHECK(upload.error() == Errc::truncated);
  });
  CHECK(log.lines.size() == 1);
}

TEST_CASE("a refused stream is repeated whatever its method, but not for ever") {
  const std::string goaway = frame(NGHTTP2_GOAWAY, 0, 0, four_bytes(0) + four_bytes(0));
  for (const std::string& refusal : {reset_frame(1, NGHTTP2_REFUSED_STREAM), goaway}) {
    int refusals_left = 0;
    Http2Web web(scripted([&](RawPeer& peer) -> Task<> {
      const Frame head = co_await peer.next(NGHTTP2_HEADERS);
      const std::string answer = refusals_left-- > 0 ? refusal : status_frame(head.stream, 204);
      co_await peer.send(answer);
    }));
    web.options.max_idle = 0;
    web.run([&](http::Client& client) -> Task<> {
      refusals_left = 4;
      const Response accepted = co_await client.post("http://test/", "order");
      CHECK(accepted.status() == 204);
      refusals_left = 5;
      const auto refused = co_await leat::attempt(client.post("http://test/", "order"));
      CHECK(refused.error() == Errc::overloaded);
      refusals_left = 1;
      const auto once = http::Body::stream([](http::BodyWriter& out) { return out.write("a"); });
      const auto spent = co_await leat::attempt(client.post("http://test/", once));
      CHECK(spent.error() == Errc::overloaded);
    });
    CHECK(web.dialled.size() == 11);
  }
}

TEST_CASE("an idle HTTP/2 connection answers pings, and one that has gone silent is replaced") {
  int answers = 0;
  Http2Web web(scripted([&](RawPeer& peer) -> Task<> {
    co_await peer.next(NGHTTP2_HEADERS);
    co_await peer.send(status_frame(1, 200));
    co_await leat::sleep(1s);
    co_await peer.send(frame(NGHTTP2_PING, 0, 0, "12345678"));
    const Frame answer = co_await peer.next(NGHTTP2_PING);
    if (answer.payload == "12345678") ++answers;
  }));
  web.run([&](http::Client& client) -> Task<> {
    co_await client.get("http://test/");
    co_await leat::sleep(2s);
    CHECK(answers == 1);
    const auto unanswered = co_await leat::timeout(1s, client.get("http://test/"));
    CHECK(unanswered.timed_out());
    co_await leat::sleep(3s);
    co_await client.get("http://test/");
  });
  CHECK(web.dialled.size() == 2);
}

TEST_CASE("an HTTP/2 server that is past a limit or breaks the rules fails the request") {
  const std::string head = status_frame(1, 200, 0);
  const auto data = [](std::string_view bytes) {
    return frame(NGHTTP2_DATA, end_stream, 1, bytes);
  };
  const auto times = [](int count, const std::string& bytes) {
    std::string all;
    while (count-- > 0) all += bytes;
    return all;
  };
  CHECK_FALSE(failure_after(times(32, status_frame(1, 103, 0)) + head + data("1234")));
  CHECK(failure_after(times(33, status_frame(1, 103, 0))) == Errc::too_large);
  CHECK(failure_after(head + data("12345")) == Errc::too_large);
  CHECK(failure_after(headers_frame(1, {{":status", "200"}, {"a", std::string(1000, 'a')}})) ==
        Errc::too_large);
  CHECK(failure_after(times(1100, frame(NGHTTP2_SETTINGS, 0, 0))) == Errc::too_large);
  CHECK(failure_after("") == Errc::timed_out);
  CHECK(failure_after(head) == Errc::timed_out);
  CHECK(failure_after(head + reset_frame(1, NGHTTP2_NO_ERROR)) == Errc::truncated);
  CHECK(failure_after(headers_frame(1, {{":status", "200"}, {"content-length", "4"}}, 0) +
                      data("123")) == Errc::malformed);
  CHECK(failure_after(headers_frame(1, {{":status", "200"}, {"a", "b\r\nc: d"}})) ==
        Errc::malformed);
  CHECK(failure_after(frame(NGHTTP2_DATA, 0, 0, "no stream")) == Errc::malformed);

  Http2Web(answering(ok("only HTTP/1.1"))).run([](http::Client& client) -> Task<> {
    const auto response = co_await leat::attempt(client.get("http://test/"));
    CHECK(response.error() == Errc::malformed);
  });
}

TEST_SUITE("http sockets") {
  TEST_CASE("an HTTP/2 client serves several loops, and outlives them") {
    const http::Client client(
        {.max_connections = 8, .proxy = "", .versions = http::Versions::only_http2});
    const std::string text = patterned(2'000'000);
    for (int round = 0; round < 2; ++round) {
      leat::run({.threads = 2}, [&]() -> Task<> {
        http::Server server(sample_routes());
        auto listener = leat::TcpListener::bind("127.0.0.1:0");
        const std::string site = "http://" + listener.address().to_string();
        const auto use = [&]() -> Task<> {
          co_await leat::on_each_loop([&] { return get_many(client, site + "/hello", 50); });
          Response here = co_await client.stream("POST", site + "/echo", text);
          co_await leat::on_loop(1, [&]() -> Task<> {
            Response there = std::move(here);
            co_await there.read_body();
            CHECK((there.body() == text));
          });
          co_await server.shutdown(listener, 10s);
        };
        co_await leat::when_all(server.serve(listener, {.runs_on = leat::RunsOn::all_loops}),
                                use());
      });
    }
  }
}
