// The bytes: framing, limits, and input that our own client would never send.

#include "fixture.hpp"

using namespace leat;
using namespace support;
using namespace std::string_literals;

namespace {

struct Served {
  std::string output;
  std::error_code error;
  std::string message;
};

/// What a server makes of `input`, when `step` bytes of it arrive at a time.
Task<Served> serve(std::string input, std::size_t step, rpc::Options options = {}) {
  const rpc::Server server = usual_server(options);
  auto ends = stream_pair(step);
  const auto send = [&]() -> Task<> {
    // A server that has refused the input closes without reading it all.
    std::ignore = co_await attempt(ends.first.write(input));
    ends.first.shutdown_write();
  };
  const auto [served, sent, output] = co_await when_all(
      attempt(server.serve(std::move(ends.second))), send, read_to_end(ends.first));
  co_return {output, served.error(), served.message()};
}

constexpr std::size_t at_once = 1 << 20;
/// The bytes in front of the value, in a call of `echo` and in its reply.
const std::string ask = "\x94\x00\x07\xa4"s + "echo\x91";
const std::string answer = "\x94\x01\x07\xc0";

std::string filler(std::size_t size) {
  return std::string(size, '\x01');
}

/// A value in each of MessagePack's formats, in its shortest form.
std::vector<std::string> every_format() {
  std::vector<std::string> values{"\x00"s, "\x7f", "\xe0", "\xff", "\xc0",     "\xc2",
                                  "\xc3",  "\x80", "\x90", "\xa0", "\xc4\x00"s};
  const std::vector<std::pair<std::string, std::size_t>> headers{
      {"\x8f", 30},          {"\x9f", 15},          {"\xbf", 31},
      {"\xc4\x03", 3},       {"\xc5\x01\x01", 257}, {"\xc7\x03", 4},
      {"\xca", 4},           {"\xc8\x01\x01", 258}, {"\xcb", 8},
      {"\xcc\x80", 0},       {"\xcd", 2},           {"\xce", 4},
      {"\xcf", 8},           {"\xd0\x80", 0},       {"\xd1\x80", 1},
      {"\xd2\x80", 3},       {"\xd3\x80", 7},       {"\xd4", 2},
      {"\xd5", 3},           {"\xd6", 5},           {"\xd7", 9},
      {"\xd8", 17},          {"\xd9\x20", 32},      {"\xda\x01\x01", 257},
      {"\xdc\x01\x01", 257}, {"\xde\x01\x01", 514}, {"\x92\x91\x90\x81\x90", 1}};
  for (const auto& [header, size] : headers) values.push_back(header + filler(size));
  // Floats that are whole numbers: 2.0 twice, and -0.0.
  values.insert(values.end(),
                {"\xca\x40\0\0\0"s, "\xcb\x40\0\0\0\0\0\0\0"s, "\xcb\x80\0\0\0\0\0\0\0"s});
  return values;
}

}  // namespace

SIMULATED_TEST("every format comes back unchanged, a byte at a time or all in one packet") {
  std::string input;
  std::string expected;
  for (const std::string& value : every_format()) {
    input += ask + value;
    expected += answer + value;
  }
  // Those with four bytes of length come back shorter.
  input += ask + "\xdd\0\0\0\x04\xc6\0\0\0\x01x\xc9\0\0\0\x01\x05y\xdb\0\0\0\x01z\xdf\0\0\0\0"s;
  expected += answer + "\x94\xc4\x01x\xd4\x05y\xa1z\x80";
  for (const std::size_t step : {std::size_t{1}, std::size_t{7}, at_once}) {
    const Served served = co_await serve(input, step);
    CHECK_MESSAGE(!served.error, served.message);
    CHECK(served.output == expected);
  }
}

SIMULATED_TEST("a header that promises too much is refused with nothing behind it") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\xdb\xff\xff\xff\xff", "max_message"},         {"\xc6\x01\0\0\0"s, "max_message"},
      {"\xc9\xff\xff\xff\xff", "max_message"},         {"\xdd\xff\xff\xff\xff", "max_message"},
      {"\xdf\xff\xff\xff\xff", "max_message"},         {"\xdd\0\x40\0\0"s, "max_values"},
      {"\xdd\0\x30\0\0\xdd\0\x30\0\0"s, "max_values"}, {std::string(127, '\x91'), "max_depth"}};
  for (const auto& [header, limit] : cases) {
    for (const std::size_t step : {std::size_t{1}, at_once}) {
      const Served served = co_await serve(ask + "\x01" + ask + header, step);
      CHECK(served.error == Errc::too_large);
      CHECK(mentions(served.message, limit));
      CHECK(served.output == answer + "\x01");
    }
  }
}

SIMULATED_TEST("each limit is exact") {
  const std::string input = ask + "\x91\x92\x01\xa1x";
  const rpc::Options exact{.max_message = input.size(), .max_values = 9, .max_depth = 4};
  const Served within = co_await serve(input + input, at_once, exact);
  CHECK(!within.error);
  for (auto limit :
       {&rpc::Options::max_message, &rpc::Options::max_values, &rpc::Options::max_depth}) {
    rpc::Options less = exact;
    --(less.*limit);
    const Served past = co_await serve(input, at_once, less);
    CHECK(past.error == Errc::too_large);
  }
}

SIMULATED_TEST("a request or a result that is past a limit fails alone") {
  const rpc::Options small{.max_message = 200};
  rpc::Server server = usual_server(small);
  server.bind("large", [] { return filler(200); });
  const auto body = [](rpc::Client& client) -> Task<> {
    const Result<> request = co_await attempt(client.call("echo", filler(200)));
    CHECK(request.error() == Errc::too_large);
    const Result<> result = co_await attempt(client.call("large"));
    CHECK(result.error() == rpc::Errc::remote);
    CHECK(mentions(result.message(), "max_message"));
    const int sum = co_await client.call<int>("add", 1, 2);
    CHECK(sum == 3);
  };
  co_await with_client(server, body, small);
}

SIMULATED_TEST("what is no message ends the connection, after the replies that are due") {
  const std::string nap = "\x94\x00\x07\xa3nap\x91\x05"s;
  for (const std::string& junk :
       {"GET / HTTP/1.1\r\n"s, "\xc1"s, "\x90"s, "\x93\x03\xa0\x90"s, "\x93\x00\x01\xa0"s,
        "\x94\x02\xa0\x90\x90"s, "\x94\x00\xff\xa0\x90"s, "\x94\x01\xc0\xc0\xc0"s}) {
    const Served served = co_await serve(nap + junk, at_once);
    CHECK(served.error == Errc::malformed);
    CHECK(served.output == answer + "\x05");
  }
  const Served cut = co_await serve(nap + ask, at_once);
  CHECK(cut.error == Errc::truncated);
  CHECK(cut.output == answer + "\x05");
}

SIMULATED_TEST("an odd request is answered, and a stray reply is ignored") {
  const Served served =
      co_await serve("\x94\x00\x01\x2a\x90"s + "\x94\x00\x02\xa3nap\xc0"s + "\x94\x01\x09\xc0\xc0" +
                         "\x94\x00\x07\xc4\x04"s + "echo\x91\x01",
                     at_once);
  CHECK(!served.error);
  CHECK(mentions(served.output, "there is no method 42"));
  CHECK(mentions(served.output, "not an array"));
  CHECK(served.output.ends_with(answer + "\x01"));
}
