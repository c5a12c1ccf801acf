#include <latch>
#include <set>
#include <thread>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Sets an event when its thread ends.
struct ThreadEnd {
  ~ThreadEnd() { event->set(); }
  leat::Event* event = nullptr;
};

}  // namespace

LOOPS_TEST(1, "blocking runs on another thread, and gives its result or its exception") {
  const auto thread = co_await leat::blocking([] { return std::this_thread::get_id(); });
  CHECK(thread != std::this_thread::get_id());
  const auto failed =
      co_await leat::attempt(leat::blocking([] { throw std::runtime_error("no"); }));
  CHECK(failed.message() == "no");
}

LOOPS_TEST(1, "the pool grows until every call that waits has a thread") {
  std::latch all_running(50);
  const auto threads = co_await leat::when_all(Ints(50), [&](int) {
    return leat::blocking([&] {
      all_running.arrive_and_wait();
      return std::this_thread::get_id();
    });
  });
  CHECK(std::set(threads.begin(), threads.end()).size() == 50);
}

TEST_CASE("the pool stays within its bound, and calls past it wait their turn") {
  const auto slow = [] {
    std::this_thread::sleep_for(1ms);
    return std::this_thread::get_id();
  };
  const auto threads = leat::run({.blocking_threads = 3}, [&] {
    return leat::when_all(Ints(60), [&](int) { return leat::blocking(slow); });
  });
  CHECK(std::set(threads.begin(), threads.end()).size() <= 3);
}

TEST_CASE("an idle thread ends, and the pool starts another when it needs one") {
  leat::Event ended;
  leat::run({.blocking_threads = 1, .blocking_idle_time = 1ms}, [&]() -> leat::Task<> {
    for (int round = 0; round < 3; ++round) {
      ended.reset();
      co_await leat::blocking([&] {
        thread_local ThreadEnd end;
        end.event = &ended;
      });
      const auto wait = co_await leat::timeout(30s, ended.wait());
      CHECK_FALSE(wait.timed_out());
    }
  });
}

TEST_CASE("cancelling waits for a function that has started, and drops one that has not") {
  leat::run({.blocking_threads = 1}, []() -> leat::Task<> {
    leat::Event started;
    std::latch cancelled(1);
    const auto first = [&] {
      started.set();
      cancelled.wait();
      return 7;
    };
    const auto second = [] { FAIL_CHECK("a cancelled function started"); };
    const auto race = co_await leat::when_any(
        leat::blocking(first), leat::blocking(second),
        leat::finally(forever(), [&] { cancelled.count_down(); }), started.wait());
    CHECK(std::get<0>(race) == 7);
    CHECK_FALSE(std::get<1>(race).has_value());
  });
}

LOOPS_TEST(1, "cancelling a function fails its blocking calls, and the item stays with it") {
  leat::Channel<Token> channel(0);
  leat::Event started;
  const auto race =
      co_await leat::when_any(leat::blocking([&] {
                                Token token(7);
                                started.set();
                                const auto send = [&] { channel.blocking_send(std::move(token)); };
                                CHECK(error_of(send) == leat::Errc::cancelled);
                                return token.value;
                              }),
                              started.wait());
  CHECK(std::get<0>(race) == 7);
}

LOOPS_TEST(1, "a function that ran a runtime of its own can still be cancelled") {
  leat::Channel<int> channel(1);
  leat::Event started;
  const auto nested = [&] {
    leat::run([&] { CHECK(error_of([&] { channel.blocking_send(1); }) == leat::Errc::misuse); });
    leat::simulate([] { return leat::blocking([] {}); });
    started.set();
    channel.blocking_receive();
  };
  const auto race = co_await leat::when_any(leat::blocking(nested), started.wait());
  CHECK_FALSE(std::get<0>(race).has_value());
}
