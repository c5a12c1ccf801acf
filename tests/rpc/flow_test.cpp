// Many calls at once: order, bounds, timeouts and lost connections.

#include <random>

#include "fixture.hpp"

using namespace leat;
using namespace support;
using rpc::Client;

SIMULATED_TEST("calls are answered as they finish") {
  const rpc::Server server = usual_server();
  Ints finished;
  const Stopwatch watch;
  co_await with_client(server, [&](Client& client) {
    return times(4, [&](int index) -> Task<> {
      const int slept = co_await client.call<int>("nap", 40 - 10 * index);
      CHECK(slept == 40 - 10 * index);
      finished.push_back(index);
    });
  });
  CHECK(finished == Ints{3, 2, 1, 0});
  CHECK(watch.elapsed() == 40ms);
}

SIMULATED_TEST("calls past either end's bound wait their turn") {
  const rpc::Options narrow{.max_in_flight = 3};
  for (const bool at_server : {false, true}) {
    const rpc::Server server = usual_server(at_server ? narrow : rpc::Options{});
    const auto nine_naps = [](Client& client) {
      return times(9, [&](int) -> Task<> { co_await client.call("nap", 10); });
    };
    const Stopwatch watch;
    co_await with_client(server, nine_naps, at_server ? rpc::Options{} : narrow);
    CHECK(watch.elapsed() == 30ms);
  }
}

SIMULATED_TEST("a late reply is not taken for another call's") {
  const rpc::Server server = usual_server();
  const auto body = [](Client& client) -> Task<> {
    const auto late = co_await timeout(5ms, client.call<int>("nap", 10));
    CHECK(late.timed_out());
    const int slept = co_await client.call<int>("nap", 20);
    CHECK(slept == 20);
  };
  co_await with_client(server, body, {.max_in_flight = 1});
}

TEST_CASE("whichever calls time out, and whenever a server comes and goes, the rest are answered") {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](unsigned most) { return static_cast<int>(random() % (most + 1)); };
    const auto caller = [&](Client& client) -> Task<> {
      for (int round = 0; round < 5; ++round) {
        const int nap = 2 * up_to(5);
        const std::chrono::milliseconds patience(2 * up_to(5) + 1);
        auto slept = co_await timeout(patience, client.call<int>("nap", nap));
        CHECK(slept.timed_out() == (patience.count() < nap));
        if (!slept.timed_out()) CHECK(slept.value() == nap);
      }
    };
    const rpc::Server server = usual_server();
    const auto body = [&](Client& client) {
      return times(8, [&](int index) -> Task<> {
        if (index > 0) co_return co_await caller(client);
        co_await sleep(std::chrono::milliseconds(up_to(10)));
        std::ignore = co_await timeout(7ms, server.serve(client));
      });
    };
    simulate({.seed = seed}, [&] { return with_client(server, body, {}, seed); });
  }
}

SIMULATED_TEST("replies that nobody awaits do not block a large request behind them") {
  const rpc::Server server = usual_server({.max_in_flight = 1});
  const auto body = [](Client& client) -> Task<> {
    const std::string large = patterned(70'000);
    // Each of these is given up as soon as it is queued, or while it waits for room.
    for (int round = 0; round < 20; ++round) {
      co_await when_any(client.call("echo", large), yield());
      co_await client.notify("echo", large);
    }
    const auto echoed = co_await client.call<std::string>("echo", large);
    CHECK(echoed == large);
  };
  co_await with_client(server, body);
}

SIMULATED_TEST("a peer that reads no replies is made to wait") {
  const CapturedLog log;
  int answered = 0;
  rpc::Server server({.max_backlog = 100'000});
  server.bind("page", [&] { return ++answered, std::string(10'000, 'x'); });
  auto ends = stream_pair(100);
  const auto ask = [&]() -> Task<> {
    while (true) co_await ends.first.write(std::string_view("\x94\x00\x01\xa4page\x90", 9));
  };
  const auto stuck = co_await timeout(1s, when_all(server.serve(ends.second), ask));
  CHECK(stuck.timed_out());
  CHECK(answered < 30);
}

SIMULATED_TEST("coroutines' unread results stop at max_backlog, and go on once they are read") {
  int answered = 0;
  rpc::Server server({.max_backlog = 2 << 20});
  server.bind("page", [&]() -> Task<std::string> {
    ++answered;
    co_return std::string(200'000, 'x');
  });
  auto ends = stream_pair();
  std::string requests;
  for (int count = 0; count < 200; ++count) requests.append("\x94\x00\x01\xa4page\x90", 9);
  co_await when_all(server.serve(std::move(ends.second)), [&]() -> Task<> {
    co_await ends.first.write(requests);
    ends.first.shutdown_write();
    co_await sleep(1s);
    CHECK(answered < 16);
    co_await read_to_end(ends.first);
  });
  CHECK(answered == 200);
}

SIMULATED_TEST("requests that pile up in front of an awaited reply are refused past a bound") {
  rpc::Server server({.max_in_flight = 1, .max_backlog = 10'000});
  server.bind("ask", [](Client& caller) { return caller.call("nap", 1); });
  const rpc::Server callee = usual_server();
  int refused = 0;
  co_await with_client(server, [&](Client& client) -> Task<> {
    const auto ask = [&](int) -> Task<> {
      const Result<> result = co_await attempt(client.call("ask"));
      if (result) co_return;
      CHECK(mentions(result.message(), "overloaded"));
      ++refused;
    };
    co_await when_any(callee.serve(client), times(50, ask));
  });
  CHECK(refused > 0);
  CHECK(refused < 45);
}

SIMULATED_TEST("notifications that pile up in front of an awaited reply end the connection") {
  rpc::Server server({.max_in_flight = 1, .max_backlog = 10'000});
  server.bind("ask", [](Client& caller) { return caller.call("never"); });
  auto ends = stream_pair();
  const auto pester = [&]() -> Task<> {
    while (true)
      co_await ends.first.write(
          "\x93\x02\xa3"
          "ask\x90");
  };
  const CapturedLog log;
  const auto served = co_await attempt(when_all(server.serve(ends.second), pester));
  CHECK(served.error() == Errc::overloaded);
}

SIMULATED_TEST("a lost connection fails every pending call, and later ones") {
  for (const std::string_view last_words : {"", "\x94\x01", "\xc1"}) {
    auto ends = stream_pair();
    Client client(std::move(ends.first), {.max_in_flight = 3});
    std::vector<std::error_code> errors;
    const auto call = [&](int) -> Task<> {
      const Result<> result = co_await attempt(client.call("add", 1, 2));
      errors.push_back(result.error());
    };
    const auto hang_up = [&]() -> Task<> {
      co_await sleep(1s);
      co_await ends.second.write(last_words);
      ends.second.close();
    };
    co_await when_all(times(5, call), hang_up);
    co_await call(0);
    const Errc cause = last_words.empty()     ? Errc::closed
                       : last_words == "\xc1" ? Errc::malformed
                                              : Errc::truncated;
    CHECK(errors == std::vector<std::error_code>(6, cause));
  }
}

SIMULATED_TEST("a call that waits for room fails too, once the peer can no longer answer") {
  auto ends = stream_pair(1);
  Client client(ends.first);
  const std::string large = patterned(70'000);
  const auto call = [&](int) -> Task<> {
    const Result<> result = co_await attempt(client.call("echo", large));
    CHECK(result.error() == Errc::closed);
  };
  const auto stop_answering = [&]() -> Task<> {
    co_await sleep(1s);
    ends.second.shutdown_write();
  };
  co_await when_all(times(4, call), stop_answering);
  co_await when_any(client.flush(), read_to_end(ends.second));
}

SIMULATED_TEST("cancelling a server cancels its methods") {
  Trace trace;
  rpc::Server server;
  server.bind("hang", [&]() -> Task<> {
    const Witness witness(trace, "unwound");
    co_await forever();
  });
  auto ends = stream_pair();
  Client client(std::move(ends.first));
  const auto serve = [&]() -> Task<> {
    std::ignore = co_await timeout(1s, server.serve(std::move(ends.second)));
  };
  const auto [served, call] = co_await when_all(serve, attempt(client.call("hang")));
  CHECK(trace == Trace{"unwound"});
  CHECK(call.error() == Errc::closed);
}
