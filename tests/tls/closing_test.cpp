#include "fixture.hpp"

using namespace fixture;

SIMULATED_TEST("closing is bounded when the peer never answers") {
  Ends ends = co_await in_memory();
  const support::Stopwatch watch;
  co_await ends.client.close();
  CHECK(watch.elapsed() == 2s);
  const leat::Buffer end = co_await ends.server.receive();
  CHECK(end.empty());
}

SIMULATED_TEST("closing is bounded when the peer takes nothing") {
  Ends ends = co_await in_memory(1);
  const support::Stopwatch watch;
  const Result<> half = co_await leat::attempt(ends.client.shutdown_write());
  CHECK(half.error() == leat::Errc::timed_out);
  CHECK(watch.elapsed() == 2s);
  const auto [write, closed] =
      co_await leat::when_all(leat::attempt(ends.server.write("stuck")), ends.server.close());
  CHECK(write.error() == leat::Errc::closed);
  CHECK(watch.elapsed() == 4s);
}

SIMULATED_TEST("closing takes no time when the peer answers") {
  Ends ends = co_await in_memory(1);
  const support::Stopwatch watch;
  co_await close_both(ends);
  CHECK(watch.elapsed() == 0s);
  const auto read = co_await leat::attempt(ends.client.receive());
  CHECK(read.error() == leat::Errc::closed);
}

IO_TEST("closing a socket is bounded when the peer never answers") {
  tls::ClientOptions options = trusting();
  options.limits.close_time = 20ms;
  auto [near, far] = co_await support::connect_over_loopback();
  auto [client, server] = co_await leat::when_all(tls::Client(options).handshake(near, "localhost"),
                                                  usual_server().handshake(far));
  co_await client.close();
  CHECK(!near.is_open());
}

IO_TEST("a peer that drops TCP gives an error after its bytes, and not a clean end") {
  auto [near, far] = co_await support::connect_over_loopback();
  Ends ends = co_await secure(near, far);
  co_await ends.client.write("whole\nhalf a li");
  near.close();
  leat::Reader in(ends.server);
  const auto whole = co_await in.read_line();
  CHECK(whole == "whole");
  for (int again = 0; again < 2; ++again) {
    const auto half = co_await leat::attempt(in.read_line());
    CHECK(half.error() == leat::Errc::truncated);
    CHECK(mentions(half.message(), "TLS read from 127.0.0.1:"));
  }
}

IO_TEST("a reset is an error too") {
  auto [near, far] = co_await support::connect_over_loopback();
  Ends ends = co_await secure(near, far);
  near.abort();
  for (int again = 0; again < 2; ++again) {
    const auto read = co_await leat::attempt(ends.server.receive());
    CHECK(!read);
  }
}

IO_TEST("after shutdown_write, reading goes on") {
  Ends ends = co_await over_tcp();
  co_await say_last(ends.client, "question");
  const std::string question = co_await support::read_to_end(ends.server);
  co_await say_last(ends.server, question + "?");
  const std::string answer = co_await support::read_to_end(ends.client);
  CHECK(answer == "question?");
  const Result<> more = co_await leat::attempt(ends.client.write("more"));
  CHECK(more.error() == std::errc::broken_pipe);
}

IO_TEST("destroying a stream gives the peer a clean end, and logs nothing") {
  const support::CapturedLog log;
  auto [near, far] = co_await support::connect_over_loopback();
  Ends borrowing = co_await secure(near, far);
  Ends owning = co_await over_tcp();
  for (Ends* ends : {&borrowing, &owning}) {
    co_await ends->client.write("last words");
    ends->client = {};
    const std::string text = co_await support::read_to_end(ends->server);
    CHECK(text == "last words");
    ends->server = {};
  }
  CHECK(near.is_open());
  CHECK(log.lines.empty());
}

SIMULATED_TEST("destroying a stream whose peer takes nothing logs nothing") {
  const support::CapturedLog log;
  auto [near, far] = leat::stream_pair(1);
  Ends ends = co_await secure(near, far);
  ends.client = {};
  CHECK(log.lines.empty());
}

IO_TEST(
    "a client that only writes, and so leaves input unread, loses nothing when it is destroyed") {
  Ends ends = co_await over_tcp();
  // This stands for the session tickets that most servers send at once.
  co_await ends.server.write("unread");
  const auto upload = [](tls::Stream stream) -> Task<> { co_await stream.write(support::flood()); };
  std::string received;
  const auto read = [&]() -> Task<> { received = co_await support::read_to_end(ends.server); };
  co_await leat::when_all(upload(std::move(ends.client)), read);
  CHECK(bool{received == support::flood()});
}

IO_TEST("a Writer that owns a stream finishes sending after it is destroyed, and then ends it") {
  Ends ends = co_await over_tcp();
  CHECK(leat::Writer(std::move(ends.server)).try_write(support::flood()));
  const std::string received = co_await support::read_to_end(ends.client);
  CHECK(bool{received == support::flood()});
}

SIMULATED_TEST("a task that is cancelled, or throws, leaves its peer a drop") {
  const auto stop = [](Ends& ends, bool throws) -> Task<> {
    const tls::Stream stream = std::move(ends.client);
    if (throws) throw std::runtime_error("half way");
    co_await support::forever();
  };
  for (const bool throws : {false, true}) {
    Ends ends = co_await in_memory();
    std::ignore = co_await leat::attempt(leat::timeout(1s, stop(ends, throws)));
    const auto end = co_await leat::attempt(ends.server.receive());
    CHECK(end.error() == leat::Errc::truncated);
  }
}

IO_TEST("abort, and destruction, wake the operations that wait") {
  for (const bool destroys : {false, true}) {
    Ends ends = co_await over_tcp();
    const auto end_it = [&]() -> Task<> {
      co_await leat::sleep(1ms);
      if (destroys) ends.client = {};
      ends.client.abort();
    };
    const auto [first, second, write, ended] = co_await leat::when_all(
        leat::attempt(ends.client.receive()), leat::attempt(ends.client.receive()),
        leat::attempt(ends.client.write(support::flood())), end_it);
    CHECK(first.error() == leat::Errc::closed);
    CHECK(second.error() == leat::Errc::closed);
    CHECK(write.error() == leat::Errc::closed);
  }
}
