#include <algorithm>
#include <optional>
#include <set>
#include <thread>

#include "support/tasks.hpp"

using namespace support;

namespace {

Ints schedule_of(std::optional<std::uint64_t> seed) {
  Ints order;
  leat::simulate({.seed = seed}, [&] {
    return leat::when_all(Ints{1, 2, 3, 4}, [&](int id) -> leat::Task<> {
      order.push_back(id);
      co_await leat::yield();
      order.push_back(id);
    });
  });
  return order;
}

}  // namespace

SIMULATED_TEST("virtual time jumps to the next timer, and work takes none") {
  const Stopwatch watch;
  const auto loop_thread = std::this_thread::get_id();
  const auto blocking_thread = co_await leat::blocking([] { return std::this_thread::get_id(); });
  CHECK(blocking_thread == loop_thread);
  co_await leat::sleep(24h * 365);
  CHECK(watch.elapsed() == 24h * 365);
}

TEST_CASE("a seed shuffles the schedule, and replays it") {
  CHECK(schedule_of(std::nullopt) == Ints{1, 2, 3, 4, 1, 2, 3, 4});
  std::set<Ints> schedules;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CHECK(schedule_of(seed) == schedule_of(seed));
    schedules.insert(schedule_of(seed));
  }
  CHECK(schedules.size() > 15);
}

TEST_CASE("a deadlock unwinds the tasks, and says who waited for what and where") {
  Trace trace;
  const auto stuck = [&]() -> leat::Task<> {
    leat::Channel<int> channel(0);
    leat::Mutex mutex;
    const auto guard = co_await mutex.lock();
    co_await leat::when_all(mutex.lock(), leat::shield([&]() -> leat::Task<> {
                              const Witness witness(trace, "shielded");
                              co_await channel.receive();
                            }));
  };
  try {
    leat::simulate({.seed = 7}, stuck);
    FAIL("no deadlock was found");
  } catch (const std::system_error& error) {
    CHECK(error.code() == leat::Errc::deadlock);
    CHECK(error.what() == doctest::Contains("waits for a mutex"));
    CHECK(error.what() == doctest::Contains("waits for an item from a channel at " __FILE__));
  }
  CHECK(trace == Trace{"shielded"});
}

TEST_CASE("an endless sleep is a deadlock, and so is a promise that no thread sets") {
  CHECK(error_of([] { leat::simulate(forever); }) == leat::Errc::deadlock);
  const leat::Promise<> promise;
  CHECK_THROWS_WITH(leat::simulate([&] { return promise.wait(); }),
                    doctest::Contains("waits for a promise"));
}

TEST_CASE("blocking functions that wait for one another get through") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    leat::simulate({.seed = seed}, []() -> leat::Task<> {
      leat::Channel<int> first(0);
      leat::Channel<int> second(0);
      const auto produce = [&] {
        for (int number = 1; number <= 10; ++number) first.blocking_send(number);
        first.close();
      };
      const auto relay = [&] {
        while (const auto number = first.blocking_receive()) second.blocking_send(*number);
        second.close();
      };
      int sum = 0;
      const auto consume = [&] {
        while (const auto number = second.blocking_receive()) sum += *number;
      };
      co_await leat::when_all(leat::blocking(produce), leat::blocking(relay),
                              leat::blocking(consume));
      CHECK(sum == 55);
    });
  }
}

SIMULATED_TEST("several blocking functions that wait can be cancelled") {
  leat::Channel<int> channel(0);
  const auto receive = [&](int) { return leat::blocking([&] { channel.blocking_receive(); }); };
  const auto cut = co_await leat::timeout(1s, leat::when_all(Ints(3), receive));
  CHECK(cut.timed_out());
}

SIMULATED_TEST("a task that spins does not stop virtual time") {
  const auto spin = []() -> leat::Task<> {
    leat::Event event;
    event.set();
    while (true) co_await event.wait();
  };
  const auto cut = co_await leat::timeout(1s, spin);
  CHECK(cut.timed_out());
}

SIMULATED_TEST("a simulation cannot start on a loop") {
  CHECK(error_of([] { leat::simulate([] {}); }) == leat::Errc::misuse);
  co_return;
}
