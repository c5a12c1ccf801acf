// The server's HTTP/2, against a client that writes its own frames.

#include <leat/runtime/detail/on_exit.hpp>

#include "frames.hpp"
#include "web.hpp"

using namespace support;
using http::Request;
using http::Response;
using leat::Task;

namespace {

/// Before 1.67, nghttp2 resets only the stream of a header with a capital letter.
bool capital_ends_connection() {
  return nghttp2_version(0x014300) != nullptr;
}

/// A server that has handlers which wait for ever, and counts those that run.
struct Http2Site {
  explicit Http2Site(const http::Limits& limits = {}) : server(routes(), limits) {}

  http::Router routes() {
    http::Router router = sample_routes();
    router.add("POST", "/describe", describe);
    router.get("/large", [](Request&) { return Response(patterned(1'000'000)); });
    router.get("/upgrade", [](Request& request) {
      return Response::upgrade(request, "other", [](leat::AnyStream&) {});
    });
    router.get("/last", [](Request&) {
      Response response("bye");
      response.close_connection();
      return response;
    });
    for (const char* method : {"GET", "POST"}) {
      router.add(method, "/wait", [this](Request& request) -> Task<Response> {
        most_running = std::max(most_running, ++running);
        const leat::detail::OnExit done([this] { --running; });
        co_await request.wait_for_disconnect();
        co_await leat::sleep(5s);
        const std::string& body = co_await request.body();
        finished.push_back(body);
        co_return Response();
      });
    }
    return router;
  }

  void run(const std::function<Task<>(RawPeer&, leat::MemoryStream&)>& client,
           std::size_t capacity = 1 << 20) {
    const auto greet_and_go = [&](leat::MemoryStream& stream) -> Task<> {
      RawPeer peer(stream);
      co_await peer.greet_server();
      co_await client(peer, stream);
      stream.close();
    };
    converse(server, greet_and_go, capacity);
  }

  /// What the connection is ended with at once, after those bytes.
  std::optional<std::uint32_t> verdict_on(const std::string& bytes) {
    std::optional<std::uint32_t> code;
    run([&](RawPeer& peer, leat::MemoryStream&) -> Task<> {
      const Stopwatch watch;
      co_await peer.send(bytes);
      code = co_await peer.farewell();
      CHECK(watch.elapsed() <= 1s);
    });
    return code;
  }

  int status_of(const std::string& bytes) {
    int status = 0;
    run([&](RawPeer& peer, leat::MemoryStream&) -> Task<> {
      co_await peer.send(bytes);
      status = co_await peer.status();
      // The connection is as good as before.
      co_await peer.send(request_frame(101, "GET", "/hello"));
      CHECK(co_await peer.status() == 200);
    });
    return status;
  }

  int running = 0;
  int most_running = 0;
  Trace finished;
  http::Server server;
};

std::string repeated(std::size_t count, const std::function<std::string(std::uint32_t)>& make) {
  std::string bytes;
  for (std::uint32_t n = 0; n < count; ++n) bytes += make(2 * n + 1);
  return bytes;
}

std::string data_frame(std::uint32_t stream, std::string_view bytes,
                       std::uint8_t flags = end_stream) {
  return frame(NGHTTP2_DATA, flags, stream, bytes);
}

}  // namespace

TEST_CASE("a handler sees an HTTP/2 request as it would any other, however the bytes are cut") {
  for (const std::size_t capacity : {1U, 7U, 65'536U}) {
    const auto client = [](RawPeer& peer, leat::MemoryStream&) -> Task<> {
      const Fields more{{"cookie", "a=1"}, {"host", "other"}, {"x", "y"}, {"cookie", "b=2"}};
      const Fields trailers{{"sum", "2"}};
      co_await peer.send(request_frame(1, "POST", "/describe?q", 0, more) + data_frame(1, "hi", 0) +
                         headers_frame(1, trailers));
      const Frame body = co_await peer.next(NGHTTP2_DATA);
      CHECK(body.payload ==
            "POST /describe?q\r\nhost: test\r\nx: y\r\ncookie: a=1; b=2\r\n\r\nhisum: 2\r\n");
    };
    Http2Site().run(client, capacity);
  }
}

TEST_CASE("an offer to upgrade to h2c is ignored, and a preface comes first or not at all") {
  http::Server server(sample_routes());
  const std::string offer = request(
      "GET /hello", "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: \r\n");
  CHECK(statuses(talk(server, offer + NGHTTP2_CLIENT_MAGIC)) == Ints{200, 505});
}

TEST_CASE("what HTTP/1.1 refuses, HTTP/2 refuses with the same status and on that stream alone") {
  Http2Site site({.header_size = 20'000, .body_size = 4});
  const auto post_with = [](const Fields& more) {
    return request_frame(1, "POST", "/echo", 0, more);
  };
  CHECK(site.status_of(post_with({{"a", std::string(20'000, 'a')}})) == 431);
  CHECK(site.status_of(request_frame(1, "GET", std::string(20'000, '/'))) == 414);
  CHECK(site.status_of(post_with({{"content-length", "5"}})) == 413);
  CHECK(site.status_of(post_with({}) + data_frame(1, "12345")) == 413);
  CHECK(site.status_of(post_with({}) + data_frame(1, "1234")) == 200);
  CHECK(site.status_of(post_with({}) + headers_frame(1, {{"a", std::string(20'000, 'a')}})) == 431);
  CHECK(site.status_of(post_with({}) + data_frame(1, "1", 0)) == 408);
  CHECK(site.status_of(post_with({{"expect", "more"}})) == 417);
  CHECK(site.status_of(request_frame(1, "GET", "/../a")) == 400);
  CHECK(site.status_of(request_frame(1, "GET", "/%00")) == 400);
  CHECK(site.status_of(headers_frame(1, {{":method", "CONNECT"}, {":authority", "a:1"}})) == 501);
  CHECK(site.status_of(request_frame(1, "GET", "/upgrade")) == 426);
}

TEST_CASE("a malformed request is refused before any handler sees it") {
  const std::vector<Fields> faults{{{"a", "b\r\nc: d"}},
                                   {{"Upper", "case"}},
                                   {{"a:b", "c"}},
                                   {{"transfer-encoding", "chunked"}},
                                   {{"content-length", "3"}}};
  for (const Fields& fault : faults) {
    Http2Site site;
    site.run([&](RawPeer& peer, leat::MemoryStream&) -> Task<> {
      co_await peer.send(request_frame(1, "POST", "/wait", end_stream, fault));
      // Whether the stream ends or the connection does depends on the version of nghttp2.
      Frame refusal;
      do {
        const std::optional<Frame> next = co_await peer.next_frame();
        refusal = next.value();
      } while (refusal.type != NGHTTP2_RST_STREAM && refusal.type != NGHTTP2_GOAWAY);
      CHECK(refusal.number_at(refusal.type == NGHTTP2_GOAWAY ? 4 : 0) == NGHTTP2_PROTOCOL_ERROR);
    });
    CHECK(site.most_running == 0);
  }
}

TEST_CASE("a client that expects 100 gets it when the handler reads") {
  Http2Site().run([](RawPeer& peer, leat::MemoryStream&) -> Task<> {
    const Fields expects{{"expect", "100-continue"}};
    co_await peer.send(request_frame(1, "POST", "/echo", 0, expects));
    CHECK(co_await peer.status() == 100);
    co_await peer.send(data_frame(1, "body"));
    CHECK(co_await peer.status() == 200);
    co_await peer.send(request_frame(3, "POST", "/ignore", 0, expects));
    CHECK(co_await peer.status() == 413);
    const Frame enough = co_await peer.next(NGHTTP2_RST_STREAM);
    CHECK(enough.number_at(0) == NGHTTP2_NO_ERROR);
  });
}

TEST_CASE("a reset stream, like a closed connection, is a client that left") {
  for (const bool by_reset : {true, false}) {
    Http2Site site;
    site.run([&](RawPeer& peer, leat::MemoryStream& stream) -> Task<> {
      co_await peer.send(request_frame(1, "GET", "/wait") + request_frame(3, "POST", "/wait", 0) +
                         data_frame(3, "order"));
      co_await leat::sleep(1s);
      CHECK(site.running == 2);
      if (by_reset) co_await peer.send(reset_frame(1) + reset_frame(3));
      if (!by_reset) stream.close();
      co_await leat::sleep(10ms);
      CHECK(site.running == 1);
    });
    CHECK(site.finished == Trace{"order"});
  }
}

TEST_CASE("an HTTP/2 client that has closed only its sending side gets its response") {
  Http2Site().run([](RawPeer& peer, leat::MemoryStream& stream) -> Task<> {
    co_await peer.send(request_frame(1, "GET", "/slow"));
    stream.shutdown_write();
    CHECK(co_await peer.status() == 200);
    CHECK(co_await peer.farewell() == NGHTTP2_NO_ERROR);
  });
}

TEST_CASE("streams past the limit are refused, and resets do not make room for more handlers") {
  Http2Site site({.max_streams = 4});
  site.run([&](RawPeer& peer, leat::MemoryStream&) -> Task<> {
    co_await peer.send(repeated(5, [](auto id) { return request_frame(id, "POST", "/wait"); }));
    const Frame refusal = co_await peer.next(NGHTTP2_RST_STREAM);
    CHECK(refusal.stream == 9);
    CHECK(refusal.number_at(0) == NGHTTP2_REFUSED_STREAM);
    co_await peer.send(repeated(4, [](auto id) { return reset_frame(id); }));
    for (std::uint32_t id = 11; id < 100; id += 2) {
      co_await peer.send(request_frame(id, "POST", "/wait"));
      co_await leat::sleep(1ms);
      co_await peer.send(reset_frame(id));
    }
    co_await peer.send(request_frame(101, "GET", "/hello"));
    CHECK(co_await peer.status() == 200);
  });
  CHECK(site.most_running == 4);
  CHECK(site.finished.size() == 4);
}

TEST_CASE("a flood of any kind of frame ends its connection at once") {
  Http2Site site({.resets_per_second = 50});
  const std::string open = request_frame(1, "POST", "/echo", 0);
  const auto flood_of = [&](const std::string& one) {
    return site.verdict_on(open + repeated(1100, [&](auto) { return one; }));
  };
  constexpr std::uint32_t calm_down = NGHTTP2_ENHANCE_YOUR_CALM;
  CHECK(flood_of(frame(NGHTTP2_PING, 0, 0, "12345678")) == calm_down);
  CHECK(flood_of(frame(NGHTTP2_SETTINGS, 0, 0)) == calm_down);
  CHECK(flood_of(frame(NGHTTP2_WINDOW_UPDATE, 0, 0, four_bytes(1))) == calm_down);
  CHECK(flood_of(frame(NGHTTP2_PRIORITY, 0, 1, four_bytes(0) + "1")) == calm_down);
  CHECK(flood_of(frame(0xee, 0, 0)) == calm_down);
  CHECK(flood_of(data_frame(1, "", 0)) == calm_down);
  CHECK(flood_of(frame(NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, 1, std::string("\x01") + char{})) ==
        calm_down);

  const auto sent_reset = [](auto id) {
    return request_frame(id, "GET", "/wait") + reset_frame(id);
  };
  CHECK(site.verdict_on(repeated(51, sent_reset)) == calm_down);
  const auto provoked_reset = [](auto id) {
    return request_frame(id, "GET", "/wait", end_stream, {{"A", "b"}});
  };
  CHECK(site.verdict_on(repeated(51, provoked_reset)) ==
        (capital_ends_connection() ? std::uint32_t{NGHTTP2_PROTOCOL_ERROR} : calm_down));

  const auto no_end = [](auto) { return frame(NGHTTP2_CONTINUATION, 0, 1); };
  CHECK(site.verdict_on(frame(NGHTTP2_HEADERS, 0, 1) + repeated(9, no_end)) > NGHTTP2_NO_ERROR);
  // One header of 3,000 bytes goes into the table, and then each byte stands for it.
  const std::string bomb =
      "\x82\x86\x84\x40\x01x\x7f\xb9\x16" + std::string(3000, 'x') + std::string(10'000, '\xbe');
  CHECK(site.verdict_on(frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1, bomb)) == calm_down);
  // A table of over 4 KiB.
  CHECK(site.verdict_on(frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1, "\x3f\xe2\x1f")) ==
        NGHTTP2_COMPRESSION_ERROR);
  CHECK(site.verdict_on(data_frame(0, "no stream")) == NGHTTP2_PROTOCOL_ERROR);
}

TEST_CASE("pings and resets within the limits may go on for ever") {
  Http2Site({.resets_per_second = 10}).run([](RawPeer& peer, leat::MemoryStream&) -> Task<> {
    for (std::uint32_t id = 1; id < 100; id += 2) {
      co_await peer.send(request_frame(id, "GET", "/wait") + reset_frame(id) +
                         repeated(90, [](auto) { return frame(NGHTTP2_PING, 0, 0, "12345678"); }));
      co_await leat::sleep(100ms);
    }
    co_await peer.send(request_frame(101, "GET", "/hello"));
    CHECK(co_await peer.status() == 200);
  });
}

TEST_CASE("HTTP/2 has the time limits of HTTP/1.1") {
  const auto time_to_end = [](const std::string& bytes, std::size_t capacity = 1 << 20) {
    leat::Duration time{};
    Http2Site site;
    leat::simulate([&]() -> Task<> {
      auto ends = leat::stream_pair(capacity);
      const Stopwatch watch;
      co_await ends.first.write(bytes);
      co_await site.server.serve_stream(std::move(ends.second));
      time = watch.elapsed();
    });
    return std::chrono::round<std::chrono::seconds>(time);
  };
  const std::string preface = NGHTTP2_CLIENT_MAGIC + frame(NGHTTP2_SETTINGS, 0, 0);
  CHECK(time_to_end(NGHTTP2_CLIENT_MAGIC) == 10s);
  CHECK(time_to_end(preface) == 60s);
  CHECK(time_to_end(preface + request_frame(1, "GET", "/slow")) == 61s);
  CHECK(time_to_end(preface + frame(NGHTTP2_HEADERS, 0, 1, "\x82")) == 10s);
  // The first opens no window, so its stream is reset and it falls idle. The second does not read.
  CHECK(time_to_end(preface + request_frame(1, "GET", "/large")) == 90s);
  CHECK(time_to_end(preface + request_frame(1, "GET", "/large"), 1000) == 30s);
}

TEST_CASE("a graceful stop warns, takes what was on its way, and answers all that it took") {
  Http2Site site;
  site.run([&](RawPeer& peer, leat::MemoryStream&) -> Task<> {
    co_await peer.send(request_frame(1, "GET", "/slow"));
    co_await leat::sleep(100ms);
    const auto client = [&]() -> Task<> {
      const Frame ping = co_await peer.next(NGHTTP2_PING);
      const Frame warning = co_await peer.next(NGHTTP2_GOAWAY);
      CHECK(warning.number_at(0) == INT32_MAX);
      co_await peer.send(request_frame(3, "GET", "/slow") +
                         frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, ping.payload));
      const Frame final_word = co_await peer.next(NGHTTP2_GOAWAY);
      CHECK(final_word.number_at(0) == 3);
      co_await peer.send(request_frame(5, "GET", "/wait"));
      CHECK(co_await peer.status() == 200);
      CHECK(co_await peer.status() == 200);
    };
    const Stopwatch watch;
    co_await leat::when_all(site.server.drain(), client());
    CHECK(watch.elapsed() < 1100ms);
  });
  CHECK(site.most_running == 0);
}

TEST_CASE("an idle HTTP/2 connection ends at once in a stop, and so does one that is told to") {
  Http2Site site;
  CHECK(site.verdict_on(request_frame(1, "GET", "/last")) == NGHTTP2_NO_ERROR);
  site.run([&](RawPeer& peer, leat::MemoryStream&) -> Task<> {
    co_await leat::sleep(1s);
    const Stopwatch watch;
    co_await site.server.drain();
    CHECK(watch.elapsed() < 1ms);
    CHECK(co_await peer.farewell() == NGHTTP2_NO_ERROR);
  });
}
