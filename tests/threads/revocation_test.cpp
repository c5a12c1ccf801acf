// The first loop to use a queue owns its lock, and enters without an atomic operation. Each round
// here has a new queue, which other threads come to while its owner is going in and out.

#include <array>
#include <atomic>
#include <thread>

#include "helper.hpp"
#include "support/loops.hpp"

using namespace support;

LOOPS_TEST(1, "threads that take a lock from its busy owner never share it with the owner") {
  constexpr int visits = 20;
  Helper first;
  Helper second;
  for (int round = 0; round < 400; ++round) {
    leat::Channel<int> channel(64);
    leat::Semaphore visitors_done(0);
    std::atomic<int> arrivals{0};
    const auto visit = [&] {
      for (int item = 0; item < visits; ++item) channel.blocking_send(1);
      arrivals.fetch_add(1, std::memory_order_relaxed);
      visitors_done.release();
    };

    // The owner's own items are worth nothing, so the sum counts the visitors'.
    int sum = 0;
    int in_channel = 0;
    const auto go_in_and_out = [&] {
      in_channel += channel.try_send(0) ? 1 : 0;
      while (const std::optional<int> item = channel.try_receive()) {
        sum += *item;
        in_channel -= 1 - *item;
      }
    };
    go_in_and_out();
    co_await first.start(visit);
    co_await second.start(visit);
    for (int turn = 1; arrivals.load(std::memory_order_relaxed) < 2; ++turn) {
      go_in_and_out();
      // The visitors may need this core.
      if (turn % 200 == 0) std::this_thread::sleep_for(1us);
    }
    (void)co_await visitors_done.acquire(2);
    go_in_and_out();
    REQUIRE(sum == 2 * visits);
    REQUIRE(in_channel == 0);
  }
}

LOOPS_TEST(3, "loops that all come to a new lock at once agree on who has it") {
  for (int round = 0; round < 200; ++round) {
    leat::Mutex mutex;
    int count = 0;
    co_await leat::on_each_loop([&]() -> leat::Task<> {
      for (int turn = 0; turn < 20; ++turn) {
        const auto guard = co_await mutex.lock();
        ++count;
      }
    });
    REQUIRE(count == 60);
  }
}

TEST_CASE("a lock may be taken from an owner whose thread has ended") {
  leat::Channel<int> channel(1);
  std::jthread([&] { leat::run([&]() -> leat::Task<> { co_await channel.send(7); }); }).join();
  CHECK(channel.try_receive() == 7);
}

LOOPS_TEST(1, "a visitor never shares a lock with its owner, who has it back afterwards") {
  leat::detail::Lock lock;
  // Equal whenever nobody is inside.
  std::array<int, 2> pair{};
  const auto go_in_and_out = [&] {
    const leat::detail::Guard guard(lock);
    for (int& each : pair) ++each;
  };
  go_in_and_out();
  const bool was_shared = lock.is_shared();
  std::atomic<int> visits_left = 300;
  int torn = 0;
  std::jthread visitor([&] {
    for (; visits_left > 0; --visits_left) {
      const leat::detail::VisitorGuard guard(lock);
      torn += pair[0] != pair[1] ? 1 : 0;
    }
  });
  while (visits_left > 0) go_in_and_out();
  visitor.join();
  go_in_and_out();
  CHECK(torn == 0);
  CHECK(lock.is_shared() == was_shared);
  co_return;
}
