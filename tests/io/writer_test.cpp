#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

/// Keeps each send, which takes `delay`.
struct Recorder {
  Duration delay{};
  Trace sends{};

  Task<> write(std::span<const char> bytes) {
    if (delay > 0s) co_await sleep(delay);
    sends.emplace_back(bytes.data(), bytes.size());
  }
};

/// Wraps a stream as TLS would, with frames that use the wrapper until they are destroyed.
struct Wrapper {
  TcpStream inner;
  Trace& trace;
  Witness witness{trace, "stream"};

  Task<> write(std::span<const char> bytes) {
    const Witness frame(trace, "write");
    co_await timeout(1h, inner.write(bytes));
  }
};

/// Makes two sends of each write, in child tasks.
struct Halver {
  TcpStream& inner;

  Task<> write(std::span<const char> bytes) {
    co_await timeout(1h, inner.write(bytes.first(bytes.size() / 2)));
    co_await timeout(1h, inner.write(bytes.subspan(bytes.size() / 2)));
  }
};

}  // namespace

SIMULATED_TEST("the writes of one turn, from several tasks, are one send, with no flush") {
  Recorder stream;
  Writer out(stream);
  const Trace parts{"a", "b", "c"};
  co_await when_all(parts, [&](const std::string& part) -> Task<> { co_await out.write(part); });
  CHECK(out.try_write("d"));
  co_await sleep(1ms);
  co_await out.write("e");
  co_await out.flush();
  CHECK(stream.sends == Trace{"abcd", "e"});
}

SIMULATED_TEST("a full writer makes writes wait, and takes each whole or not at all") {
  Recorder stream{.delay = 1s};
  Writer out(stream, {.capacity = 4});
  co_await out.write("larger than the buffer");
  co_await out.write("123");
  CHECK(!out.try_write("45"));
  const auto outcomes = co_await when_all(timeout(1ms, out.write("lost")), out.write("kept"),
                                          timeout(1ms, out.flush()));
  CHECK(std::get<0>(outcomes).timed_out());
  co_await out.flush();
  CHECK(stream.sends == Trace{"larger than the buffer", "123", "kept"});
}

SIMULATED_TEST("a write that would fit does not overtake one that waits") {
  Recorder stream{.delay = 1s};
  Writer out(stream, {.capacity = 4});
  co_await out.write("1");
  const auto try_later = [&] { return out.try_write("x"); };
  const auto outcomes = co_await when_all(out.write("2345"), out.write("6"), try_later);
  co_await out.flush();
  CHECK(!std::get<2>(outcomes));
  CHECK(stream.sends == Trace{"1", "2345", "6"});
}

SIMULATED_TEST("frames that are written are read back, a byte at a time") {
  auto pair = stream_pair(1);
  Writer out(pair.first);
  Reader in(pair.second);
  co_await out.write_frame("");
  co_await out.write_frame(patterned(300));
  const auto first = co_await in.read_frame();
  const auto second = co_await in.read_frame();
  co_await out.flush();
  CHECK(first == "");
  CHECK(second == patterned(300));
}

IO_TEST("a writer's error sticks, and one that somebody has seen is not logged") {
  const CapturedLog log;
  auto pair = UnixStream::pair();
  pair.second.close();
  {
    Writer out(pair.first);
    co_await out.write("x");
    const Result<> flushed = co_await attempt(out.flush());
    const Result<> written = co_await attempt(out.write("y"));
    CHECK(flushed.error() == std::errc::broken_pipe);
    CHECK(written.error() == std::errc::broken_pipe);
    CHECK(error_of([&] { return out.try_write("z"); }) == std::errc::broken_pipe);
  }
  CHECK(log.lines.empty());
  CHECK(Writer(pair.first).try_write("unseen"));
  CHECK(log.lines.size() == 1);
}

IO_TEST("a writer that is destroyed unflushed sends what the stream takes") {
  const CapturedLog log;
  Connection link = co_await connect_over_loopback();
  {
    Writer out(link.client);
    co_await out.write("last words");
  }
  link.client.close();
  const std::string got = co_await read_to_end(link.server);
  CHECK(got == "last words");
  CHECK(log.lines.empty());
}

IO_TEST("a writer stops its send before a borrowed stream is destroyed, and logs the loss") {
  for (const bool under_way : std::array{false, true}) {
    const CapturedLog log;
    Connection link = co_await connect_over_loopback();
    Trace destroyed;
    {
      Wrapper stream{.inner = std::move(link.client), .trace = destroyed};
      Writer out(stream);
      co_await out.write(flood());
      if (under_way) co_await sleep(5ms);
    }
    CHECK(destroyed == Trace{"write", "stream"});
    REQUIRE(log.lines.size() == 1);
    CHECK(mentions(log.lines[0], "16777216 bytes unsent"));
  }
}

TEST_CASE("a writer that owns its stream finishes sending, even after the main task has ended") {
  const CapturedLog log;
  auto pair = UnixStream::pair();
  Runtime peer;
  auto got = peer.submit(read_to_end<UnixStream>, std::ref(pair.second));
  run([&]() -> Task<> {
    Writer out(std::move(pair.first));
    co_await out.write(flood());
    co_await out.write("end");
  });
  CHECK((got.get() == flood() + "end"));
  CHECK(log.lines.empty());
}

TEST_CASE(
    "a destroyed writer gives up on a reader that stalls, unless that reads standard output") {
  const CapturedLog log;
  const Duration usual = std::exchange(detail::closing_times().for_each_unit, 1ms);
  const auto write_flood = [](auto stream) -> Task<> {
    Writer out(std::move(stream));
    co_await out.write(flood());
  };
  auto stalled = UnixStream::pair();
  run(write_flood, std::move(stalled.first));

  auto slow = UnixStream::pair();
  Runtime peer;
  auto got = peer.submit([&]() -> Task<std::string> {
    co_await sleep(100ms);
    co_return co_await read_to_end(slow.second);
  });
  {
    const Redirect redirect(STDOUT_FILENO, slow.first.native_handle());
    run(write_flood, standard_output());
  }
  slow.first.close();
  detail::closing_times().for_each_unit = usual;
  CHECK((got.get() == flood()));
  CHECK(log.lines.size() == 1);
}

TEST_CASE("a cancelled task's writer does not hold up the end of run") {
  const CapturedLog log;
  auto pair = UnixStream::pair();
  run([&] {
    return timeout(5ms, [&]() -> Task<> {
      Writer out(std::move(pair.first));
      co_await out.write(flood());
      co_await out.flush();
    });
  });
  CHECK(log.lines.size() == 1);
}

IO_TEST("a file gets what a writer holds when it is destroyed unflushed") {
  const CapturedLog log;
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "f", OpenMode::write);
  {
    Writer out(file);
    co_await out.write(flood());
  }
  file.close();
  CHECK(std::filesystem::file_size(directory / "f") == flood().size());
  CHECK(log.lines.empty());
}

IO_TEST("a borrowed file gets all from a writer that is destroyed while a send is under way") {
  const CapturedLog log;
  const ScratchDirectory directory;
  for (int round = 0; round < 4; ++round) {
    {
      const auto file =
          std::make_unique<File>(co_await File::open(directory / "f", OpenMode::write));
      Writer out(*file);
      co_await out.write(flood());
      // This is taken only once the first is being sent.
      co_await out.write("end");
      if (round % 2 == 1) co_await sleep(200us);
    }
    CHECK(std::filesystem::file_size(directory / "f") == flood().size() + 3);
  }
  CHECK(log.lines.empty());
}

TEST_CASE("a writer that outlives run has its bytes sent before run returns") {
  auto pair = UnixStream::pair();
  Writer out(pair.first);
  CHECK(run([&] { return out.try_write("late"); }));
  CHECK(run([&] { return read_some(pair.second); }) == "late");
}

IO_TEST(
    "a send that is under way when its writer goes is finished, as far as the stream takes it") {
  const CapturedLog log;
  for (int turns = 0; turns < 4; ++turns) {
    Connection link = co_await connect_over_loopback();
    {
      Halver stream{link.client};
      Writer out(stream);
      co_await out.write("first ");
      for (int turn = 0; turn < turns; ++turn) co_await yield();
      co_await out.write("second");
    }
    link.client.close();
    const std::string got = co_await read_to_end(link.server);
    CHECK(got == "first second");
  }
  CHECK(log.lines.empty());
}

IO_TEST("a writer's destructor leaves the requests of other tasks alone") {
  const CapturedLog log;
  auto stalled = UnixStream::pair();
  auto other = UnixStream::pair();
  std::array<char, 1> room{};
  const auto drop_writer = [&]() -> Task<> {
    std::optional<Writer> out(std::in_place, stalled.first);
    co_await out->write(flood());
    co_await sleep(1ms);
    send(other.first.native_handle(), "x", 1, 0);
    out.reset();
    // Had the destructor polled, it would have woken the reader.
    CHECK(detail::this_thread.ready.empty());
  };
  co_await when_all(other.second.read(room), drop_writer);
  CHECK(room[0] == 'x');
}

TEST_CASE("a writer gets its send back from a ring that other tasks' completions have filled") {
  const CapturedLog log;
  UringOverride settings;
  settings->entries = 4;
  run([]() -> Task<> {
    auto stalled = UnixStream::pair();
    std::vector<std::pair<UnixStream, UnixStream>> others(100);
    for (auto& pair : others) pair = UnixStream::pair();
    const auto drop_writer = [&]() -> Task<> {
      Writer out(stalled.first);
      co_await out.write(flood());
      co_await sleep(1ms);
      for (auto& pair : others) send(pair.first.native_handle(), "x", 1, 0);
    };
    const auto read = [](auto& pair) { return read_some(pair.second); };
    const auto outcomes = co_await when_all(when_all(others, read), drop_writer);
    CHECK(std::get<0>(outcomes) == Trace(100, "x"));
  });
  CHECK(log.lines.size() == 1);
}

TEST_CASE("a destroyed writer goes on with one long send for as long as a pipe's reader keeps up") {
  const Duration usual = std::exchange(detail::closing_times().for_each_unit, 800ms);
  const Arrival got = run([]() -> Task<Arrival> {
    Pipe ends = leat::pipe();
    CHECK(Writer(std::move(ends.write_end)).try_write(flood()));
    co_return co_await read_until_over(ends.read_end, 2ms);
  });
  detail::closing_times().for_each_unit = usual;
  CHECK(got.bytes.size() == flood().size());
}
