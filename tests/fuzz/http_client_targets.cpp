#include <algorithm>

#include <fmt/core.h>

#include <leat/http.hpp>

#include "http_inputs.hpp"

namespace fuzz {
namespace {

namespace http = leat::http;

std::string generate_response(Dice& dice) {
  using namespace std::string_literals;
  // "hello", as gzip has it.
  const std::string compressed =
      "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0"s;
  std::string head = dice.join({"HTTP/1.1 100 Continue\r\n\r\n"}, 1);
  head += dice.pick({"HTTP/1.1 200 OK\r\n", "HTTP/1.1 200\r\n", "HTTP/1.0 503 Busy\r\n",
                     "HTTP/1.1 204 \r\n", "HTTP/1.1 302 Found\r\nLocation: ../a b?c\r\n"});
  head += dice.join({"A: b\r\n", "A: b\r\n\tc\r\n", "Empty:\r\n", "Connection: close\r\n",
                     "Retry-After: 7\r\n", "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT\r\n"},
                    2);
  switch (dice.below(4)) {
    case 0:
      return head + "Transfer-Encoding: chunked\r\n\r\n" + generate_chunks(dice);
    case 1:
      return head + "Content-Length: 4\r\n\r\nbody";
    case 2:
      return head + "Content-Encoding: gzip\r\n\r\n" + dice.join({compressed}, 2);
    default:
      return head + "\r\nto the end";
  }
}

/// Gives its bytes in pieces, whatever it is asked.
struct CannedServer {
  leat::Task<std::size_t> read(std::span<char> room) {
    const std::size_t size = rest.copy(room.data(), std::min(room.size(), piece));
    rest.remove_prefix(size);
    co_return size;
  }
  leat::Task<> write(std::span<const char> /*bytes*/) { co_return; }

  std::string_view rest;
  std::size_t piece;
};

/// All that the caller gets, or "" for a failure.
std::string fetch(std::string_view bytes, const http::Limits& limits, std::size_t piece) {
  const auto dial = [&](const std::string&) -> leat::Task<CannedServer> {
    co_return CannedServer{bytes, piece};
  };
  const http::Client client({.max_idle = 0,
                             .header_size = limits.header_size,
                             .body_size = std::min<std::uint64_t>(limits.body_size, 1 << 20),
                             .max_redirects = 2,
                             .dial = dial});
  return leat::simulate([&]() -> leat::Task<std::string> {
    const auto response = co_await leat::attempt(client.get("http://test/a/b"));
    if (!response) {
      const std::error_code code = response.error();
      expect(code == leat::Errc::malformed || code == leat::Errc::truncated ||
             code == leat::Errc::too_large);
      co_return "";
    }
    expect(response->status() >= 200 && response->body().size() <= limits.body_size);
    expect(response->retry_after().value_or(leat::Duration(1)) <= std::chrono::hours(1));
    // Adding checks each header, so none could split a message that it was copied to.
    http::Headers all;
    for (const http::Headers* headers : {&response->headers(), &response->trailers()}) {
      for (const http::Header header : *headers) all.add(header.name, header.value);
    }
    co_return fmt::format("{}\n{}\n{}", response->status(), all.lines(), response->body());
  });
}

void judge_response(std::string_view bytes, Dice& dice) {
  const http::Limits limits = choose_limits(dice);
  expect(fetch(bytes, limits, 65'536) == fetch(bytes, limits, dice.piece()));
}

std::string generate_link(Dice& dice) {
  return dice.pick({"", "/", "//", "http://", "HTTPS://", "ftp://", " http://u:p@"}) +
         dice.join({"Host", "[::1]", ":80", ":8080", "/", "../", "a b", "%41", "%", "?q=[", "#f",
                    "@", "\r\n", "\xc3\xa9"},
                   5);
}

void expect_settled(const http::Url& url) {
  const std::string& text = url.text();
  expect(std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c < 127; }));
  expect(url.target().starts_with('/') && !url.host().empty() && url.port() != 0);
  if (text.size() > http::Url::max_size) return;
  const http::Url again(text);
  expect(again == url && again.host() == url.host() && again.port() == url.port());
  expect(url.resolve("/").value().origin() == url.origin());
}

void judge_link(std::string_view bytes, Dice& /*dice*/) {
  if (const auto url = http::Url("http://base/a/b?c").resolve(bytes)) expect_settled(*url);
  std::optional<http::Url> whole;
  try {
    whole.emplace(bytes);
  } catch (const std::system_error&) {
    return;
  }
  expect_settled(*whole);
}

}  // namespace

Targets http_client_targets() {
  return {{"http-response", generate_response, judge_response},
          {"http-url", generate_link, judge_link}};
}

}  // namespace fuzz
