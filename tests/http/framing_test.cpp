#include <random>

#include "talk.hpp"

using namespace support;
using namespace std::string_literals;

namespace {

const std::string hello = request("GET /hello");

/// Has only what `leat::Stream` asks for, and keeps each write apart.
struct RecordingStream {
  leat::Task<std::size_t> read(std::span<char> room) {
    const std::size_t size = input.copy(room.data(), room.size());
    input.erase(0, size);
    co_return size;
  }
  leat::Task<> write(std::span<const char> bytes) {
    writes.emplace_back(bytes.begin(), bytes.end());
    co_return;
  }

  std::string input;
  Trace writes{};
};

/// The request after a refused one must never be served, however the bytes are cut.
void check_refused(const std::string& bytes, int status) {
  CAPTURE(bytes);
  for (const std::size_t capacity : {1U, 65'536U}) {
    const Answers answers = talk(sample_routes(), bytes + hello, capacity);
    REQUIRE(statuses(answers) == Ints{status});
    CHECK(answers[0].header("Connection") == "close");
  }
}

}  // namespace

TEST_CASE("a response has a date, a type and a length") {
  http::Server server(sample_routes());
  RecordingStream stream{hello};
  leat::simulate([&] { return server.serve_stream(stream); });
  REQUIRE(stream.writes.size() == 1);
  CHECK(stream.writes[0].starts_with("HTTP/1.1 200 OK\r\nDate: "));
  CHECK(stream.writes[0].substr(48) ==
        " GMT\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: 5\r\n\r\nhello");
}

TEST_CASE("the same answers come whether the input arrives a byte at a time or all at once") {
  const std::string bytes =
      hello + post("/echo", "sized") + "\r\n" + request("HEAD /hello") + post("/ignore", "unread") +
      post_chunks("3\r\none\r\nA;name=\"v\"\r\n0123456789\r\n0\r\nTrailer: x\r\n\r\n") +
      post_chunks("0\r\n\r\n") + request("GET /slow") + request("GET http://test/a/../hello?x") +
      "GET /hello HTTP/1.0\r\n\r\n";
  const Answers whole = talk(sample_routes(), bytes);
  REQUIRE(statuses(whole) == Ints{200, 200, 200, 413, 200, 200, 200, 200, 200});
  CHECK(whole[1].body == "sized");
  CHECK(whole[4].body == "one0123456789");
  CHECK(whole[5].body.empty());
  CHECK(whole[6].body == "slow");
  for (std::size_t capacity = 1; capacity < 40; ++capacity) {
    CAPTURE(capacity);
    CHECK(talk(sample_routes(), bytes, capacity) == whole);
  }
}

TEST_CASE("a damaged request is answered or refused, and never upsets the server") {
  const CapturedLog log;
  const std::string valid =
      post_chunks("3;a=b\r\none\r\n0\r\nT: x\r\n\r\n") + post("/%65cho?a=b", "body");
  const std::string_view alphabet = "\r\n :;,\"%0/.a";
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes = valid;
    for (int edit = 0; edit < 2; ++edit) {
      const std::size_t place = random() % bytes.size();
      const std::size_t removed = random() % 2;
      bytes.replace(place, removed, 1, alphabet[random() % alphabet.size()]);
    }
    CAPTURE(bytes);
    CHECK(!talk(sample_routes(), bytes, 1 + random() % 200).empty());
  }
  CHECK(log.lines.empty());
}

TEST_CASE("the replies to pipelined requests leave in one send") {
  http::Server server(sample_routes());
  RecordingStream stream;
  for (int i = 0; i < 100; ++i) stream.input += hello + post("/echo", "body");
  leat::simulate([&] { return server.serve_stream(stream); });
  REQUIRE(stream.writes.size() == 1);
  CHECK(statuses(split_answers(stream.writes[0])) == Ints(200, 200));
}

TEST_CASE("small writes of a body leave together, as soon as their producer waits") {
  http::Server server([](http::Request&) {
    return http::Response::stream([](http::BodyWriter& out) -> leat::Task<> {
      for (const char* piece : {"a", "b", "c"}) co_await out.write(piece);
      co_await leat::sleep(1ms);
      for (const char* piece : {"d", "e"}) co_await out.write(piece);
    });
  });
  RecordingStream stream{hello};
  leat::simulate([&] { return server.serve_stream(stream); });
  REQUIRE(stream.writes.size() == 2);
  CHECK(stream.writes[0].ends_with("\r\n\r\n1\r\na\r\n1\r\nb\r\n1\r\nc\r\n"));
  CHECK(stream.writes[1] == "1\r\nd\r\n1\r\ne\r\n0\r\n\r\n");
}

TEST_CASE("pipelined replies of any size stay whole and in order") {
  std::string bytes;
  Trace bodies;
  for (const std::size_t size : {10U, 32'500U, 100U, 32'768U, 200'000U, 0U, 31'000U, 31'000U}) {
    bytes += post("/echo", bodies.emplace_back(patterned(size)));
  }
  Trace echoed;
  for (const Answer& answer : talk(sample_routes(), bytes)) echoed.push_back(answer.body);
  CHECK(echoed == bodies);
}

TEST_CASE("a reply is not held back by a slow request behind it") {
  http::Server server(sample_routes());
  converse(server, [](leat::MemoryStream& stream) -> leat::Task<> {
    const Stopwatch watch;
    co_await stream.write(hello + request("GET /slow"));
    const std::string first = co_await read_some(stream);
    CHECK(first.ends_with("hello"));
    CHECK(watch.elapsed() == 0s);
  });
}

TEST_CASE("HEAD gets the headers of GET and no body") {
  const Answers answers = talk(sample_routes(), request("HEAD /hello") + hello);
  REQUIRE(answers.size() == 2);
  CHECK(answers[0].head == answers[1].head);
  CHECK(answers[0].body.empty());
}

TEST_CASE("204 and 304 have neither a body nor a length") {
  for (const int status : {204, 304}) {
    const Answer answer = ask([=](http::Request&) { return http::Response(status, "x"); }, hello);
    CHECK(answer.body.empty());
    CHECK(answer.header("Content-Length").empty());
  }
}

TEST_CASE("HTTP/1.0 keeps the connection only if asked, and HTTP/1.1 unless asked") {
  CHECK(ask(sample_routes(), "GET /hello HTTP/1.0\r\n\r\n" + hello).status == 200);
  CHECK(ask(sample_routes(), request("GET /hello", "connection: Close\r\n") + hello).status == 200);
  const Answers kept =
      talk(sample_routes(), "GET /hello HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n" + hello);
  REQUIRE(kept.size() == 2);
  CHECK(kept[0].header("Connection") == "keep-alive");
}

TEST_CASE("a client that expects 100 Continue gets it when the handler reads") {
  http::Server server(sample_routes());
  converse(server, [](leat::MemoryStream& stream) -> leat::Task<> {
    co_await stream.write(request("POST /echo", "Content-Length: 4\r\nExpect: 100-Continue\r\n"));
    const std::string invitation = co_await read_some(stream);
    CHECK(invitation == "HTTP/1.1 100 Continue\r\n\r\n");
    co_await stream.write("body");
    const std::string answer = co_await read_some(stream);
    CHECK(answer.ends_with("\r\n\r\nbody"));
  });
}

TEST_CASE("a body that was never asked for ends the connection") {
  check_refused(request("POST /ignore", "Content-Length: 900\r\nExpect: 100-continue\r\n"), 413);
}

TEST_CASE("a request inside a body that nobody reads is not served") {
  CHECK(statuses(talk(sample_routes(), post("/ignore", hello))) == Ints{413});
}

TEST_CASE("framing that could be read in two ways is refused") {
  for (const char* headers : {
           "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n",
           "Transfer-Encoding: identity\r\nContent-Length: 5\r\n",
           "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: chunked, identity\r\n",
           "Transfer-Encoding: xchunked\r\n",
           "Transfer-Encoding: \"chunked\"\r\n",
           "Transfer-Encoding:\r\n",
           "Transfer-Encoding : chunked\r\n",
           "Transfer-Encoding:\vchunked\r\n",
           "Transfer-Encoding:\r\n chunked\r\n",
           "X: a\r\n Transfer-Encoding: chunked\r\n",
           "X: a\nTransfer-Encoding: chunked\r\n",
           "X: a\rTransfer-Encoding: chunked\r\n",
           "Content-Length: 5\r\nContent-Length: 6\r\n",
           "Content-Length: 5\r\nContent-Length: 5\r\n",
           "Content-Length: 5, 5\r\n",
           "Content-Length: +5\r\n",
           "Content-Length: -5\r\n",
           "Content-Length: 0x5\r\n",
           "Content-Length: 5 5\r\n",
           "Content-Length:\r\n",
           "Content-Length: 18446744073709551621\r\n",
       }) {
    check_refused(request("POST /echo", headers) + "0\r\n\r\n", 400);
  }
  check_refused("POST /echo HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400);
  check_refused(request("POST /echo", "Transfer-Encoding: gzip, chunked\r\n") + "0\r\n\r\n", 501);
}

TEST_CASE("a malformed chunk is refused") {
  for (const char* chunk :
       {"3\nabc\r\n", "3\r\nabc\n", "3\r\nabcd\r\n", "0x3\r\nabc\r\n", "-3\r\nabc\r\n",
        " 3\r\nabc\r\n", "\r\n", "3;a\nb\r\nabc\r\n", "3;a=\"\n\"\r\nabc\r\n",
        "10000000000000003\r\nabc\r\n", "0\r\nno colon\r\n\r\n", "0\r\nA: b\n\r\n"}) {
    check_refused(post_chunks(chunk + "0\r\n\r\n"s), 400);
  }
}

TEST_CASE("a folded trailer is refused") {
  check_refused(post_chunks("0\r\nA: b\r\n c\r\n\r\n"), 400);
  check_refused(post_chunks("1\r\na\r\n0\r\nA: b\r\nC: d\r\n\te\r\n\r\n"), 400);
  CHECK(ask(sample_routes(), post_chunks("4\r\n\r\n a\r\n0\r\n\r\n")).body == "\r\n a");
}

TEST_CASE("a header's value may hold any byte but a control character, at any place") {
  for (int code = 0; code < 256; ++code) {
    const bool is_allowed = code == '\t' || (code >= ' ' && code != 127);
    for (const std::size_t place : {1U, 7U, 8U, 18U}) {
      CAPTURE(code);
      std::string value(20, 'v');
      value[place] = static_cast<char>(code);
      CHECK(ask(sample_routes(), request("GET /hello", "X: " + value + "\r\n")).status ==
            (is_allowed ? 200 : 400));
    }
  }
}

TEST_CASE("trailers that end with LF alone are refused at once, with a message that says so") {
  for (const char* ending : {"0\r\n\n", "0\r\nA: b\n\n", "0\r\nA: b\r\n\n", "1\r\na\n"}) {
    http::Server server(sample_routes());
    converse(server, [&](leat::MemoryStream& stream) -> leat::Task<> {
      const Stopwatch watch;
      const std::string sent = post_chunks(ending);
      co_await stream.write(sent);
      const std::string answer = co_await read_to_end(stream);
      CHECK(answer.starts_with("HTTP/1.1 400"));
      CHECK(mentions(answer, "CRLF"));
      CHECK(watch.elapsed() == 0s);
    });
  }
}

TEST_CASE("a request line whose version is cut short is refused as soon as the head ends") {
  CHECK(mentions(ask(sample_routes(), "GET /hello H\r\n\r\n").body, "request line is malformed"));
}

TEST_CASE("a request that cannot be served gets the status that says why") {
  check_refused("GET /hello HTTP/1.1\r\n\r\n", 400);
  check_refused(request("GET /hello", "Host: other\r\n"), 400);
  check_refused("GET /hello HTTP/1.1\r\nHost: a/b\r\n\r\n", 400);
  check_refused(request("GET /hello", "X: a\0b\r\n"s), 400);
  check_refused(request("GET hello"), 400);
  check_refused(request("GET /a b"), 400);
  check_refused(request("GET /%zz"), 400);
  check_refused(request("GET /%4"), 400);
  check_refused(request("GET /hello", "Expect: more\r\n"), 417);
  check_refused(request("CONNECT test:80"), 501);
  check_refused("GET /hello HTTP/2.0\r\nHost: test\r\n\r\n", 505);
}

TEST_CASE("lines that end with LF alone get a message that says so") {
  const Answer answer = ask(sample_routes(), "GET /hello HTTP/1.1\nHost: test\n\n");
  CHECK(answer.status == 400);
  CHECK(mentions(answer.body, "CRLF"));
}

TEST_CASE("a request that is cut short is not taken for a whole one") {
  for (const std::string& whole : {post("/echo", "body"), post_chunks("1\r\na\r\n0\r\n\r\n")}) {
    for (std::size_t size = 1; size < whole.size(); ++size) {
      CHECK(ask(sample_routes(), whole.substr(0, size)).status == 400);
    }
  }
}
