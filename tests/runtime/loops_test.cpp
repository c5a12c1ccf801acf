#include "support/loops.hpp"

#include <atomic>
#include <functional>
#include <latch>
#include <thread>

using namespace support;

namespace {

leat::Task<> count_leaves(int depth, std::atomic<int>& leaves) {
  if (depth == 0) co_return void(++leaves);
  co_await leat::with_scope([&](leat::Scope& scope) {
    for (int child = 0; child < 10; ++child) {
      scope.spawn_anywhere(count_leaves, depth - 1, std::ref(leaves));
    }
  });
}

}  // namespace

LOOPS_TEST(3, "on_loop runs there, and comes back with the result or the exception") {
  const std::size_t index = co_await leat::on_loop(2, leat::loop_index);
  CHECK(index == 2);
  const auto failed = co_await leat::attempt(leat::on_loop(1, throw_after, 1ms, "no"));
  CHECK(failed.message() == "no");
  const auto missing = co_await leat::attempt(leat::on_loop(3, [] {}));
  CHECK(missing.error() == leat::Errc::misuse);
  CHECK(leat::loop_index() == 0);
}

LOOPS_TEST(3, "on_each_loop gives the results by loop") {
  const auto indices = co_await leat::on_each_loop(leat::loop_index);
  CHECK(indices == std::vector<std::size_t>{0, 1, 2});
}

LOOPS_TEST(3, "idle loops take unstarted tasks, which then stay where they are") {
  // Each task holds up its loop until all three have started, which takes all three loops.
  std::latch started(3);
  co_await leat::sleep(5ms);
  co_await leat::with_scope([&](leat::Scope& scope) {
    for (int task = 0; task < 3; ++task) {
      scope.spawn_anywhere([&]() -> leat::Task<> {
        const std::size_t index = leat::loop_index();
        started.arrive_and_wait();
        co_await leat::sleep(1ms);
        co_await leat::blocking([] {});
        CHECK(leat::loop_index() == index);
      });
    }
  });
}

LOOPS_TEST(3, "every task of a tree that is spread over loops runs once") {
  std::atomic<int> leaves{0};
  co_await count_leaves(4, leaves);
  CHECK(leaves == 10'000);
}

LOOPS_TEST(2, "cancellation crosses loops, and unwinds each frame on its own") {
  Trace trace;
  leat::Event parked;
  const auto there = [&]() -> leat::Task<> {
    const Witness witness(trace, "there");
    co_await leat::finally(leat::on_loop(0,
                                         [&]() -> leat::Task<> {
                                           const Witness inner(trace, "back");
                                           parked.set();
                                           co_await forever();
                                         }),
                           [] { CHECK(leat::loop_index() == 1); });
  };
  co_await leat::when_any(leat::on_loop(1, there), parked.wait());
  CHECK(trace == Trace{"back", "there"});
}

LOOPS_TEST(3, "a failure on one loop cancels tasks on the others, started or not") {
  for (int round = 0; round < 300; ++round) {
    const auto alive = std::make_shared<int>();
    const auto result = co_await leat::attempt(leat::with_scope([&](leat::Scope& scope) {
      for (int task = 0; task < 10; ++task) scope.spawn_anywhere([alive] { return forever(); });
      scope.spawn_on(1, throw_after, 0s, "no");
    }));
    CHECK(result.message() == "no");
    CHECK(alive.use_count() == 1);
  }
}

LOOPS_TEST(2, "a result from another loop is not lost to a timeout") {
  leat::Channel<int> channel(500);
  for (int number = 0; number < 500; ++number) co_await channel.send(number);
  for (int expected = 0, round = 0; expected < 500; ++round) {
    const auto item = co_await leat::timeout(1us * (round % 100),
                                             leat::on_loop(1, [&] { return channel.receive(); }));
    if (!item.timed_out()) REQUIRE(item.value() == expected++);
  }
}

LOOPS_TEST(2, "a scope takes calls from other loops and from threads") {
  leat::Channel<std::size_t> ran_on(1);
  const auto report = [&]() -> leat::Task<> { co_await ran_on.send(leat::loop_index()); };
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    co_await leat::on_loop(1, [&] { scope.spawn(report); });
    const auto from_loop = co_await ran_on.receive();
    CHECK(from_loop == 1);
    co_await leat::blocking([&] { scope.spawn(report); });
    const auto from_thread = co_await ran_on.receive();
    CHECK(from_thread == 0);
    scope.spawn_on(1, [&] { scope.cancel(); });
    co_await forever();
  });
}

TEST_CASE("two runtimes in one process share a channel") {
  leat::Channel<int> channel(0);
  const std::jthread other([&] { leat::run([&]() -> leat::Task<> { co_await channel.send(7); }); });
  CHECK(leat::run([&] { return channel.receive(); }) == 7);
}

TEST_CASE("calls that need a loop, or need none, say so") {
  CHECK(error_of(leat::loop_index) == leat::Errc::misuse);
  CHECK(error_of([] { leat::run({.threads = 0}, [] {}); }) == leat::Errc::misuse);
  CHECK(error_of([] { leat::run([] { leat::run([] {}); }); }) == leat::Errc::misuse);
}
