#include <cstdio>
#include <optional>

#include <fmt/core.h>

#include <leat/http.hpp>

#include "date.hpp"
#include "files/conditions.hpp"
#include "http_inputs.hpp"

namespace fuzz {
namespace {

namespace http = leat::http;

std::string ask(http::Server& server, std::string_view bytes, std::size_t capacity) {
  return converse([&](leat::MemoryStream end) { return server.serve_stream(std::move(end)); },
                  bytes, capacity);
}

/// What the handler was given, and how many of its responses were sent.
struct Transcript {
  std::vector<std::string> requests;
  std::size_t answers = 0;

  bool operator==(const Transcript&) const = default;
};

Transcript transcribe(std::string_view bytes, const http::Limits& limits, std::size_t capacity) {
  Transcript transcript;
  const auto note = [&](http::Request& request) -> leat::Task<http::Response> {
    std::string text = fmt::format("{} {} {}\n", request.method(), request.path(), request.query());
    for (const auto& [name, value] : request.headers()) text += fmt::format("{}={}\n", name, value);
    // Whether a body that was never invited ends the connection does depend on when it comes.
    if (!request.path().starts_with("/ignore") || request.header("Expect")) {
      text += co_await request.body();
    }
    transcript.requests.push_back(std::move(text));
    co_return http::Response(204);
  };
  http::Server server(note, limits);
  const std::string replies = ask(server, bytes, capacity);
  for (std::size_t at = 0; (at = replies.find("HTTP/1.1 204", at)) != std::string::npos; ++at) {
    ++transcript.answers;
  }
  expect(replies.find("HTTP/1.1 500") == std::string::npos);
  return transcript;
}

std::string generate_requests(Dice& dice) {
  std::string bytes;
  for (std::size_t left = 1 + dice.below(3); left > 0; --left) bytes += generate_request(dice);
  return bytes;
}

void judge_connection(std::string_view bytes, Dice& dice) {
  const http::Limits limits = choose_limits(dice);
  const Transcript whole = transcribe(bytes, limits, 65'536);
  expect(whole.answers == whole.requests.size());
  expect(transcribe(bytes, limits, dice.piece()) == whole);
}

std::string generate_conditions(Dice& dice) {
  const auto header = [&](const char* name, const std::vector<std::string>& values) {
    return dice.below(3) == 0 ? fmt::format("{}: {}\r\n", name, dice.pick(values)) : "";
  };
  const std::vector<std::string> tags{R"("v1")", R"(W/"v1")", R"("a", "v1")", R"("v2")", "*"};
  const std::vector<std::string> dates{"Sun, 06 Nov 1994 08:49:37 GMT", "Sun Nov  6 08:49:38 1994",
                                       "Sunday, 06-Nov-94 08:49:36 GMT"};
  std::string lines = "Range: bytes=" + dice.pick({"0-0", "2-5", "3-", "-4", "5-2", "0-1,3-4",
                                                   "1-18446744073709551616", "-0"});
  lines += "\r\n";
  for (const char* name : {"If-Match", "If-None-Match", "If-Range"}) lines += header(name, tags);
  for (const char* name : {"If-Modified-Since", "If-Unmodified-Since"})
    lines += header(name, dates);
  return lines;
}

/// Checks the plainest form of a range by reading it another way.
void expect_range(const std::string& range, const http::detail::Selection& got, std::size_t size) {
  unsigned first = 0;
  unsigned last = 0;
  if (std::sscanf(range.c_str(), "bytes=%8u-%8u", &first, &last) != 2) return;
  if (range != fmt::format("bytes={}-{}", first, last)) return;
  expect(got.status == (last < first ? 200 : first < size ? 206 : 416));
  if (got.status != 206) return;
  expect(got.offset == first && got.offset + got.length == std::min<std::size_t>(last + 1, size));
}

void expect_selection(const http::Request& request, const http::detail::Version& version) {
  const http::detail::Selection got = http::detail::select(request, version);
  expect(got.offset <= version.size && got.length <= version.size - got.offset);
  if (got.status == 200) expect(got.length == version.size);
  if (got.status == 206) expect(got.length > 0);
  const auto has = [&](const char* name) { return request.header(name).has_value(); };
  if (got.status == 412) expect(has("If-Match") || has("If-Unmodified-Since"));
  if (got.status == 304) expect(has("If-None-Match") || has("If-Modified-Since"));
  if (request.header("If-None-Match") == version.tag)
    expect(got.status == 304 || got.status == 412);
  if (got.status != 304 && got.status != 412 && !has("If-Range") && request.method() == "GET") {
    expect_range(std::string(request.header("Range").value_or("")), got, version.size);
  }
  for (const http::Header& header : request.headers()) {
    const auto time = http::detail::parse_date(header.value);
    if (!time || *time < 0 || *time > INT32_MAX) continue;
    expect(http::detail::parse_date(http::detail::format_date(*time)) == time);
  }
}

void judge_conditions(std::string_view bytes, Dice& dice) {
  const http::detail::Version version{R"("v1")", 784'111'777, dice.below(12)};
  http::Server server([&](http::Request& request) {
    expect_selection(request, version);
    return http::Response(204);
  });
  const std::string request = fmt::format("GET / HTTP/1.0\r\n{}\r\n", bytes);
  expect(ask(server, request, 65'536).find("HTTP/1.1 500") == std::string::npos);
}

}  // namespace

Targets http_server_targets() {
  return {{"http-conditions", generate_conditions, judge_conditions},
          {"http-connection", generate_requests, judge_connection}};
}

}  // namespace fuzz
