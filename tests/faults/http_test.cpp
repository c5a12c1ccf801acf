#include <leat/http.hpp>

#include "flood.hpp"
#include "shortage.hpp"
#include "support/backend.hpp"

namespace {

namespace http = leat::http;
using faults::kib;
using faults::mib;

leat::Task<http::Response> count_body(http::Request& request) {
  std::size_t size = 0;
  while (true) {
    const std::string_view piece = co_await request.read_some();
    if (piece.empty())
      co_return http::Response(fmt::format("{} bytes for {}", size, request.path()));
    size += piece.size();
  }
}

const std::string posting = "POST /a/../upload HTTP/1.1\r\nHost: test\r\n";
const std::string chunked = posting + "Transfer-Encoding: chunked\r\n\r\n";

}  // namespace

TEST_CASE("HTTP input past each limit is refused soon after it, in 256 KiB of memory") {
  struct Case {
    std::string start;
    std::string pattern;
    int status;
    std::size_t limit;
  };
  const std::string filler(16 * kib, 'x');
  const std::vector<Case> cases{
      {"GET /", "a", 414, 32 * kib},
      {posting + "A: ", "a", 431, 32 * kib},
      {posting, "A: b\r\n", 431, 32 * kib},
      {posting + "A: b\r\n", " folded\r\n", 400, 32 * kib},
      {posting + "Content-Length: 67108865\r\n\r\n", "a", 413, 0},
      {chunked, "0", 431, 32 * kib},
      {chunked + "1;", "a", 431, 32 * kib},
      {chunked + "0\r\n", "A: b\r\n", 431, 32 * kib},
      {chunked + "4000001\r\n", "a", 413, 0},
      {chunked, "4000\r\n" + filler + "\r\n", 413, 64 * mib},
  };
  for (const Case& one : cases) {
    CAPTURE(one.start);
    faults::Flood flood(one.start, one.pattern);
    http::Server server(count_body);
    leat::simulate([&]() -> leat::Task<> {
      const faults::MemoryCap cap(256 * kib);
      co_await server.serve_stream(flood);
    });
    CHECK(flood.replies.substr(0, 12) == fmt::format("HTTP/1.1 {}", one.status));
    CHECK(flood.taken <= one.limit + 64 * kib);
  }
}

TEST_CASE("an HTTP connection answers, gives a 500 or fails cleanly at any allocation") {
  const std::string request = chunked + "3\r\nabc\r\n0\r\n\r\n";
  faults::refuse_each(faults::Resource::memory, [&] {
    http::Server server(count_body);
    return leat::run([&]() -> leat::Task<bool> {
      auto ends = leat::stream_pair(32);
      const auto send = [&]() -> leat::Task<> {
        const leat::Result<> sent = co_await leat::attempt(ends.first.write(request));
        if (!sent && sent.error() != std::errc::broken_pipe) sent.failure().raise();
        ends.first.shutdown_write();
      };
      const auto all = co_await leat::when_all(support::read_to_end(ends.first), send,
                                               server.serve_stream(std::move(ends.second)));
      const std::string& reply = std::get<0>(all);
      // To the server, a stream that fails is a client that has gone.
      co_return reply.ends_with("3 bytes for /upload") ||
          (faults::Shortage::struck() && !reply.ends_with("for /upload"));
    });
  });
}
