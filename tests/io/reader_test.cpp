#include <random>

#include "support/backend.hpp"

using namespace leat;
using namespace support;

static_assert(Stream<TcpStream> && Stream<UnixStream> && Stream<PipeStream> && Stream<File> &&
              Stream<MemoryStream> && !Stream<int>);

namespace {

/// Gives a text in pieces of a fixed size.
struct Script {
  std::string text;
  std::size_t piece = SIZE_MAX;
  std::size_t at = 0;
  int reads = 0;

  Task<std::size_t> read(std::span<char> room) {
    ++reads;
    const std::size_t size = text.copy(room.data(), std::min(piece, room.size()), at);
    at += size;
    co_return size;
  }
};

Task<Trace> lines_of(std::string text, std::size_t piece, ReaderOptions options = {}) {
  Reader in(Script{.text = std::move(text), .piece = piece}, options);
  Trace lines;
  while (auto line = co_await in.read_line()) lines.push_back(std::move(*line));
  co_return lines;
}

}  // namespace

TEST_CASE("lines end in LF, CRLF or the end of the stream, however the bytes are cut") {
  for (const std::size_t piece : {1U, 2U, 3U, 1000U}) {
    const auto lines = [&](const char* text) {
      return simulate(lines_of, text, piece, ReaderOptions());
    };
    CHECK(lines("a\r\n\nb\rc\n\r\nlast") == Trace{"a", "", "b\rc", "", "last"});
    CHECK(lines("one\n") == Trace{"one"});
    CHECK(lines("").empty());
  }
}

SIMULATED_TEST("a byte order mark is no part of the first line, and is kept everywhere else") {
  const std::string mark = "\xef\xbb\xbf";
  for (const std::size_t piece : {1U, 2U, 1000U}) {
    const Trace lines = co_await lines_of(mark + "one\r\n" + mark + "two", piece);
    CHECK(lines == Trace{"one", mark + "two"});
    const Trace none = co_await lines_of(mark, piece);
    CHECK(none.empty());
  }
  Reader in(Script{.text = mark + mark + "x"});
  const std::string bytes = co_await in.read_exactly(mark.size());
  const auto line = co_await in.read_line();
  CHECK(bytes == mark);
  CHECK(line == mark + "x");
}

SIMULATED_TEST("lines of every length come back as they were written") {
  std::mt19937 random(1);
  Trace lines;
  std::string text;
  for (int count = 0; count < 200; ++count) {
    lines.push_back(patterned(random() % (std::size_t{1} << (random() % 19))));
    text += lines.back() + (count % 2 == 0 ? "\n" : "\r\n");
  }
  for (const std::size_t piece : std::array<std::size_t, 3>{997, 4096, SIZE_MAX}) {
    const Trace got = co_await lines_of(text, piece);
    CHECK((got == lines));
  }
}

SIMULATED_TEST("lines may alternate with blocks of bytes, which may hold line ends") {
  std::mt19937 random(2);
  Trace blocks;
  std::string text;
  for (int count = 0; count < 200; ++count) {
    std::string& block = blocks.emplace_back(patterned(random() % (std::size_t{2} << count % 18)));
    if (!block.empty() && count % 3 == 0) block[random() % block.size()] = '\n';
    text += std::to_string(block.size()) + "\r\n" + block;
  }
  for (const std::size_t piece : std::array<std::size_t, 2>{997, SIZE_MAX}) {
    Reader in(Script{.text = text, .piece = piece});
    Trace got;
    while (const auto size = co_await in.read_line()) {
      got.push_back(co_await in.read_exactly(std::stoul(*size)));
    }
    CHECK((got == blocks));
    CHECK(in.position() == text.size());
  }
}

TEST_CASE("a line at the limit is read, and one past it is an error") {
  for (const std::size_t piece : {1U, 1000U}) {
    const auto lines = [&](const char* text) {
      return simulate(lines_of, text, piece, ReaderOptions{.max_line = 4});
    };
    CHECK(lines("1234\r\n1234") == Trace{"1234", "1234"});
    CHECK(error_of([&] { lines("12345\n"); }) == Errc::too_large);
    CHECK(error_of([&] { lines("12345"); }) == Errc::too_large);
  }
}

SIMULATED_TEST("an endless line is refused without reading on") {
  Script script{.text = std::string(1'000'000, 'x')};
  Reader in(script, {.max_line = 10'000});
  const auto line = co_await attempt(in.read_line());
  CHECK(mentions(line.message(), "max_line (10000 bytes)"));
  CHECK(script.at < 40'000);
}

SIMULATED_TEST("buffered lines are given without another read") {
  Script script{.text = "a\nb\nc\n"};
  Reader in(script);
  for (int count = 0; count < 3; ++count) co_await in.read_line();
  CHECK(script.reads == 1);
}

IO_TEST("a frame is whole after timeouts inside its header and its body") {
  Connection link = co_await connect_over_loopback();
  Reader in(link.server);
  const std::string frame("\0\0\0\5hello", 9);
  for (const std::size_t at : std::array<std::size_t, 2>{0, 3}) {
    co_await link.client.write(frame.substr(at, 3));
    const auto early = co_await timeout(2ms, in.read_frame());
    CHECK(early.timed_out());
  }
  co_await link.client.write(frame.substr(6));
  link.client.close();
  const auto whole = co_await in.read_frame();
  const auto end = co_await in.read_frame();
  CHECK(whole == "hello");
  CHECK(!end);
}

IO_TEST("a timeout after 3 bytes of a 5-byte header loses none of them") {
  Connection link = co_await connect_over_loopback();
  Reader in(link.server);
  std::string header(5, ' ');
  co_await link.client.write("abc");
  const auto early = co_await timeout(2ms, in.read_exactly(header));
  CHECK(early.timed_out());
  co_await link.client.write("derest");
  co_await in.read_exactly(header);
  const std::string rest = co_await read_some(in);
  CHECK(header == "abcde");
  CHECK(rest == "rest");
}

SIMULATED_TEST("a frame past the limit, or cut short, is an error that consumes nothing") {
  Reader huge(Script{.text = "\xff\xff\xff\xff"});
  const auto refused = co_await attempt(huge.read_frame());
  CHECK(refused.error() == Errc::too_large);

  Reader cut(Script{.text = std::string("\0\0\0\5hel", 7)});
  const auto frame = co_await attempt(cut.read_frame());
  const auto bytes = co_await attempt(cut.read_exactly(8));
  CHECK(frame.error() == Errc::truncated);
  CHECK(bytes.error() == Errc::truncated);
  CHECK(cut.buffered().size() == 7);
}

SIMULATED_TEST("a parser can work in the reader's buffer") {
  Reader in(Script{.text = "abcdef", .piece = 4});
  co_await in.fill();
  in.consume(3);
  const bool more = co_await in.fill();
  const bool yet_more = co_await in.fill();
  CHECK(more);
  CHECK(!yet_more);
  CHECK(in.buffered() == "def");
}

SIMULATED_TEST("two tasks that wait in one reader get a clear error") {
  auto pair = stream_pair();
  Reader in(pair.first);
  const auto outcome = co_await attempt(when_all(in.read_line(), in.read_line()));
  CHECK(outcome.error() == Errc::misuse);
}

SIMULATED_TEST("a reader that is moved takes its input along, and the old one fails") {
  auto pair = stream_pair();
  const auto old = std::make_unique<Reader>(pair.first);
  co_await pair.second.write("one\ntwo\n");
  co_await old->read_line();
  Reader in = std::move(*old);
  const auto from_old = co_await attempt(old->read_line());
  const auto from_new = co_await in.read_line();
  CHECK(from_old.error() == Errc::closed);
  CHECK(from_new == "two");
}

SIMULATED_TEST("a stream pair holds up its writer, and ends and fails as a socket does") {
  auto pair = stream_pair(4);
  const auto outcomes = co_await when_all(timeout(1s, pair.first.write("123456")),
                                          attempt(pair.first.write("behind")));
  CHECK(std::get<0>(outcomes).timed_out());
  CHECK(std::get<1>(outcomes).error() == Errc::closed);
  pair.first.shutdown_write();
  const std::string got = co_await read_to_end(pair.second);
  CHECK(got == "1234");

  const auto closing =
      co_await when_all(attempt(pair.first.receive()), [&] { pair.first.close(); });
  const Result<> late = co_await attempt(pair.second.write("x"));
  CHECK(std::get<0>(closing).error() == Errc::closed);
  CHECK(late.error() == std::errc::broken_pipe);
}

TEST_CASE("a stream pair joins two loops") {
  run({.threads = 2}, []() -> Task<> {
    auto pair = stream_pair(1000);
    const std::string bytes = patterned(100'000);
    const auto send = [&]() -> Task<> {
      co_await pair.first.write(bytes);
      pair.first.close();
    };
    const auto both = co_await when_all(read_to_end(pair.second), on_loop(1, send));
    CHECK((std::get<0>(both) == bytes));
  });
}

SIMULATED_TEST("a line that is too long fails once, and the next can be read") {
  for (const std::size_t piece : std::array<std::size_t, 2>{1, 100}) {
    auto pair = stream_pair(piece);
    Writer out(pair.first);
    co_await out.write("far too long\nok\n");
    Reader in(pair.second, {.max_line = 4});
    const auto first = co_await attempt(in.read_line());
    const auto second = co_await in.read_line();
    CHECK(first.error() == Errc::too_large);
    CHECK(second == "ok");
    CHECK(in.position() == 16);
    co_await out.flush();
  }
}
