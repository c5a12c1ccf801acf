// nghttp2 has fuzzers of its own. These are for what lies between it and a handler, or a caller.

#include <fmt/core.h>

#include <leat/http.hpp>
#include <leat/runtime.hpp>

#include "http_inputs.hpp"

namespace fuzz {
namespace {

namespace http = leat::http;

enum class Kind : char { data, headers, priority, reset, settings, push, ping, goaway, window };
constexpr char ends_stream = 1;
constexpr char ends_headers = 4;

std::string make_frame(Kind kind, int flags, int stream, const std::string& payload = {}) {
  const auto size = static_cast<unsigned char>(payload.size());
  return std::string{
             0, 0, static_cast<char>(size),  static_cast<char>(kind), static_cast<char>(flags), 0,
             0, 0, static_cast<char>(stream)} +
         payload.substr(0, size);
}

std::string literal(const std::string& name, const std::string& value) {
  return std::string{0, static_cast<char>(name.size())} + name + static_cast<char>(value.size()) +
         value;
}

std::string stray_frame(Dice& dice, int stream) {
  const std::string number{0, 0, 0, static_cast<char>(dice.below(9))};
  return dice.join(
      {make_frame(Kind::reset, 0, stream, number), make_frame(Kind::window, 0, stream, number),
       make_frame(Kind::settings, 0, 0, std::string{0, 4} + number),
       make_frame(Kind::settings, 1, 0), make_frame(Kind::ping, 0, 0, "12345678"),
       make_frame(Kind::goaway, 0, 0, number + number), "", "", "", "", "", ""},
      1);
}

/// A head with those pseudo-headers, and then perhaps a body and trailers.
std::string generate_message(Dice& dice, int stream, const std::string& start) {
  const std::string head =
      start + dice.join({literal("a", "b"), literal("cookie", "c=d"), literal("host", "other"),
                         literal("content-length", "4"), literal("expect", "100-continue"),
                         literal("long", std::string(60, 'x'))},
                        2);
  if (dice.below(3) == 0)
    return make_frame(Kind::headers, ends_headers | ends_stream, stream, head);
  std::string frames = make_frame(Kind::headers, ends_headers, stream, head);
  frames += make_frame(Kind::data, 0, stream, "body");
  frames += stray_frame(dice, stream);
  return frames + dice.pick({make_frame(Kind::data, ends_stream, stream),
                             make_frame(Kind::headers, ends_headers | ends_stream, stream,
                                        literal("sum", "1"))});
}

/// Adding checks each header, so none could split a message that it was copied to.
template <class Range>
void expect_safe(const Range& headers) {
  http::Headers copy;
  for (const http::Header header : headers) copy.add(header.name, header.value);
}

/// Gives its bytes in pieces, and then the end. It waits in between, so that tasks make progress.
struct Recording {
  leat::Task<std::size_t> read(std::span<char> room) {
    co_await leat::sleep(std::chrono::milliseconds(1));
    const std::size_t size = rest.copy(room.data(), std::min(room.size(), next_piece));
    next_piece = piece;
    rest.remove_prefix(size);
    co_return size;
  }
  leat::Task<> write(std::span<const char> /*bytes*/) { co_return; }

  std::string_view rest;
  std::size_t next_piece;
  std::size_t piece;
};

std::size_t choose_piece(Dice& dice) {
  return dice.below(2) == 0 ? 65'536 : dice.piece();
}

std::string generate_streams(Dice& dice) {
  std::string frames;
  for (int stream = 1 + 2 * static_cast<int>(dice.below(4)); stream < 9; stream += 2) {
    std::string start = literal(":method", dice.pick({"GET", "POST", "HEAD", "OPTIONS"}));
    start += literal(":scheme", dice.pick({"http", "other"})) + literal(":authority", "test");
    start += literal(":path", dice.pick({"/", "/stream", "/a/../%2F?q", "*", "/ignore"}));
    frames += generate_message(dice, stream, start);
    frames += stray_frame(dice, stream);
  }
  return frames;
}

void judge_streams(std::string_view bytes, Dice& dice) {
  http::Limits limits = choose_limits(dice);
  limits.header_size = std::max<std::size_t>(limits.header_size, 16);
  limits.max_streams = 1 + dice.below(4);
  std::size_t running = 0;
  // The server would take a handler's exception for a failure of its own.
  std::exception_ptr fault;
  const auto inspect = [&](const http::Request& request, const std::string& body) {
    try {
      expect_safe(request.headers());
      expect_safe(request.trailers());
      expect(running <= limits.max_streams && body.size() <= limits.body_size);
      expect(request.path().starts_with('/') || request.target() == "*");
      expect(request.content_length().value_or(body.size()) == body.size());
    } catch (...) {
      fault = std::current_exception();
    }
  };
  const auto handler = [&](http::Request& request) -> leat::Task<http::Response> {
    ++running;
    request.on_end([&](const http::Outcome&) { --running; });
    if (request.path() == "/ignore") co_return http::Response(204);
    const std::string& body = co_await request.body();
    inspect(request, body);
    if (request.path() != "/stream") co_return http::Response(body);
    co_return http::Response::stream([&body](http::BodyWriter& out) -> leat::Task<> {
      co_await out.write(body);
      out.add_trailer("Done", "yes");
    });
  };
  http::Server server(handler, limits);
  const std::string input =
      "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + make_frame(Kind::settings, 0, 0) + std::string(bytes);
  const std::size_t piece = choose_piece(dice);
  leat::simulate([&] { return server.serve_stream(Recording{input, piece, piece}); });
  if (fault) std::rethrow_exception(fault);
  expect(running == 0);
}

std::string generate_answers(Dice& dice) {
  std::string frames;
  for (const int stream : {1, 3}) {
    frames +=
        dice.join({make_frame(Kind::headers, ends_headers, stream, literal(":status", "103"))}, 1);
    frames += generate_message(dice, stream, literal(":status", dice.pick({"200", "204", "503"})));
    frames += stray_frame(dice, stream);
  }
  return frames;
}

void judge_answers(std::string_view bytes, Dice& dice) {
  const http::Limits limits = choose_limits(dice);
  const std::string greeting = make_frame(Kind::settings, 0, 0);
  const std::string input = greeting + std::string(bytes);
  const std::size_t piece = choose_piece(dice);
  const auto dial = [&](const std::string&) -> leat::Task<Recording> {
    co_return Recording{input, greeting.size(), piece};
  };
  const http::Client client({.header_size = limits.header_size,
                             .body_size = limits.body_size,
                             .gzip = false,
                             .dial = dial,
                             .versions = http::Versions::only_http2});
  const auto ask = [&](const char* method, std::string body) -> leat::Task<> {
    const auto response = co_await leat::attempt(client.request(method, "http://test/", body));
    if (!response) {
      const std::error_code code = response.error();
      expect(code == leat::Errc::malformed || code == leat::Errc::truncated ||
             code == leat::Errc::too_large || code == leat::Errc::overloaded);
      co_return;
    }
    expect(response->status() >= 200 && response->body().size() <= limits.body_size);
    expect_safe(response->headers());
    expect_safe(response->trailers());
  };
  // The second is larger than the window, so it is still being sent when its answer comes.
  leat::simulate(
      [&] { return leat::when_all(ask("GET", ""), ask("PUT", std::string(65'540, 'x'))); });
}

}  // namespace

Targets http2_targets() {
  return {{"http2-server", generate_streams, judge_streams},
          {"http2-client", generate_answers, judge_answers}};
}

}  // namespace fuzz
