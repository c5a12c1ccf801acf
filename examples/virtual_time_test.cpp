// Testing code that waits. Minutes of backoff take no real time, and each delay is exact.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <doctest/doctest.h>

#include <leat/runtime.hpp>

using namespace std::chrono_literals;

namespace {

/// The code under test: up to five tries, with a pause that doubles from 10 s.
template <class Request>
leat::Task<int> with_retries(Request request) {
  leat::Duration pause = 10s;
  for (int tries = 1; tries < 5; ++tries) {
    const leat::Result<int> answer = co_await leat::attempt(request());
    if (answer) co_return *answer;
    co_await leat::sleep(pause);
    pause *= 2;
  }
  co_return co_await request();
}

/// A server that is down for a while, and notes the second of each call.
struct FakeServer {
  leat::Task<int> call() {
    const leat::Duration elapsed = leat::now() - start;
    calls.push_back(static_cast<int>(elapsed / 1s));
    if (elapsed < down_for) throw std::runtime_error("down");
    co_return 42;
  }

  leat::Duration down_for;
  leat::TimePoint start = leat::now();
  std::vector<int> calls{};
};

}  // namespace

TEST_CASE("the pause doubles until the server is back") {
  leat::simulate([]() -> leat::Task<> {
    FakeServer server{.down_for = 1min};
    const int answer = co_await with_retries([&] { return server.call(); });
    CHECK(answer == 42);
    CHECK(server.calls == std::vector{0, 10, 30, 70});
  });
}

TEST_CASE("the fifth failure is the caller's") {
  leat::simulate([]() -> leat::Task<> {
    FakeServer server{.down_for = 24h};
    const auto answer = co_await leat::attempt(with_retries([&] { return server.call(); }));
    CHECK(answer.message() == "down");
    CHECK(server.calls.size() == 5);
  });
}

TEST_CASE("a timeout stops the retries, in whatever order tasks run") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    leat::simulate({.seed = seed}, []() -> leat::Task<> {
      FakeServer server{.down_for = 24h};
      // The third try is due at the very moment of the timeout.
      const auto answer = co_await leat::timeout(30s, with_retries([&] { return server.call(); }));
      CHECK(answer.timed_out());
      co_await leat::sleep(1h);
      CHECK(server.calls.back() <= 30);
    });
  }
}
