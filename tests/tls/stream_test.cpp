#include "fixture.hpp"

using namespace fixture;

namespace {

static_assert(leat::Stream<tls::Stream>);

/// The least that a stream can offer.
struct BareStream {
  auto read(std::span<char> room) { return inner.read(room); }
  auto write(std::span<const char> bytes) { return inner.write(bytes); }

  leat::MemoryStream inner;
};

/// Both sides write `size` bytes while they read the other's.
Task<> check_both_ways(Ends& ends, std::size_t size) {
  const std::string sent = support::patterned(size);
  const auto check = [&](tls::Stream& stream) -> Task<> {
    const std::string received = co_await support::read_to_end(stream);
    CHECK(bool{received == sent});
  };
  const auto say = [&](tls::Stream& stream) { return say_last(stream, sent); };
  co_await leat::when_all(say(ends.client), say(ends.server), check(ends.client),
                          check(ends.server));
}

/// Takes the records that a write puts on the wire, to deliver them as a test sees fit.
Task<std::string> intercept(tls::Stream& writer, leat::MemoryStream& wire, std::string text) {
  co_await writer.write(text);
  const leat::Buffer records = co_await wire.receive();
  co_return std::string(records.view());
}

}  // namespace

SIMULATED_TEST("bytes that arrive one at a time make the same stream") {
  Ends ends = co_await in_memory(1);
  co_await check_both_ways(ends, 300);
}

TEST_CASE("one task reads while another writes, in any order of turns") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    leat::simulate({.seed = seed}, [seed]() -> Task<> {
      Ends ends = co_await in_memory(1000 * seed + 1);
      co_await check_both_ways(ends, 70'000);
    });
  }
}

IO_TEST("both sides may write more than the kernel's buffers take") {
  Ends ends = co_await over_tcp();
  co_await check_both_ways(ends, support::flood().size());
}

SIMULATED_TEST("it wraps a stream that has only read and write") {
  auto [near, far] = leat::stream_pair();
  BareStream bare{std::move(near)};
  Ends ends = co_await secure(bare, far);
  co_await check_both_ways(ends, 40'000);
}

SIMULATED_TEST("it wraps itself") {
  Ends outer = co_await in_memory();
  Ends ends = co_await secure(std::move(outer.client), std::move(outer.server));
  co_await check_both_ways(ends, 40'000);
}

SIMULATED_TEST("Reader and Writer work over it, and may own it") {
  Ends ends = co_await in_memory();
  leat::Reader in(std::move(ends.server));
  {
    leat::Writer out(std::move(ends.client));
    co_await out.write("one\r\n");
    co_await out.write_frame("two");
  }
  const auto line = co_await in.read_line();
  const auto frame = co_await in.read_frame();
  const auto end = co_await in.read_line();
  CHECK(line == "one");
  CHECK(frame == "two");
  CHECK(!end);
}

SIMULATED_TEST("a small read leaves the rest of a record, and an empty one does not wait") {
  Ends ends = co_await in_memory();
  std::string room;
  const std::size_t none = co_await ends.server.read(room);
  CHECK(none == 0);
  co_await ends.client.write("");
  co_await ends.client.write("abcdef");
  room.resize(2);
  co_await ends.server.read(room);
  const std::string rest = co_await support::read_some(ends.server);
  CHECK(room == "ab");
  CHECK(rest == "cdef");
}

SIMULATED_TEST("writes from several tasks never interleave") {
  Ends ends = co_await in_memory(5000);
  const std::string first(70'000, 'a');
  const std::string second(70'000, 'b');
  std::string received;
  const auto read = [&]() -> Task<> { received = co_await support::read_to_end(ends.server); };
  co_await leat::when_all(ends.client.write(first), ends.client.write(second),
                          ends.client.shutdown_write(), read);
  CHECK(bool{received == first + second});
}

SIMULATED_TEST("a read that times out inside a record loses nothing") {
  auto [near, far] = leat::stream_pair();
  Ends ends = co_await secure(near, far);
  const std::string records = co_await intercept(ends.client, far, "hello");
  for (const char byte : records) {
    const auto early = co_await leat::timeout(1s, ends.server.receive());
    CHECK(early.timed_out());
    co_await near.write(std::span(&byte, 1));
  }
  const std::string text = co_await support::read_some(ends.server);
  CHECK(text == "hello");
}

IO_TEST("reads that keep timing out lose nothing") {
  Ends ends = co_await over_tcp();
  const std::string sent = support::patterned(1'000'000);
  std::string received;
  const auto write = [&]() -> Task<> {
    for (std::size_t at = 0; at < sent.size(); at += 10'000) {
      co_await ends.client.write(std::string_view(sent).substr(at, 10'000));
      co_await leat::sleep(100us);
    }
  };
  const auto read = [&]() -> Task<> {
    while (received.size() < sent.size()) {
      const auto bytes = co_await leat::timeout(50us, ends.server.receive());
      if (!bytes.timed_out()) received += bytes.value().view();
    }
  };
  co_await leat::when_all(write, read);
  CHECK(bool{received == sent});
}

SIMULATED_TEST("after a write is cancelled, writes fail and the peer gets no clean end") {
  Ends ends = co_await in_memory(1000);
  const std::string large(5000, 'x');
  const auto cut = co_await leat::timeout(1s, ends.client.write(large));
  CHECK(cut.timed_out());
  const Result<> next = co_await leat::attempt(ends.client.write("more"));
  CHECK(next.error() == leat::Errc::closed);
  ends.client = {};
  const auto end = co_await leat::attempt(ends.server.receive());
  CHECK(end.error() == leat::Errc::truncated);
}

SIMULATED_TEST("a write that is cancelled while it waits its turn has no effect") {
  Ends ends = co_await in_memory(1000);
  const std::string large(5000, 'x');
  std::string received;
  const auto give_up_and_read = [&]() -> Task<> {
    const auto second = co_await leat::timeout(1s, ends.client.write("never"));
    CHECK(second.timed_out());
    const auto read = [&]() -> Task<> { received = co_await support::read_to_end(ends.server); };
    co_await leat::when_all(say_last(ends.client, "!"), read);
  };
  co_await leat::when_all(ends.client.write(large), give_up_and_read);
  CHECK(bool{received == large + "!"});
}

SIMULATED_TEST("a record that was altered fails the stream, after the good ones before it") {
  auto [near, far] = leat::stream_pair();
  Ends ends = co_await secure(near, far);
  std::string records = co_await intercept(ends.client, far, "good");
  records += co_await intercept(ends.client, far, "altered");
  records.back() ^= 1;
  co_await near.write(records);

  const std::string text = co_await support::read_some(ends.server);
  const auto read = co_await leat::attempt(ends.server.receive());
  const auto write = co_await leat::attempt(ends.server.write("reply"));
  const auto peer = co_await leat::attempt(ends.client.receive());
  CHECK(text == "good");
  CHECK(read.error() == tls::Errc::protocol);
  CHECK(write.error() == tls::Errc::protocol);
  CHECK(mentions(peer.message(), "bad record mac"));
}

SIMULATED_TEST("a stream that was moved from fails its calls") {
  tls::Stream stream;
  const auto read = co_await leat::attempt(stream.receive());
  const auto write = co_await leat::attempt(stream.write("x"));
  co_await stream.close();
  CHECK(read.error() == leat::Errc::closed);
  CHECK(write.error() == leat::Errc::closed);
  CHECK(support::error_of([&] { return stream.alpn(); }) == leat::Errc::closed);
}
