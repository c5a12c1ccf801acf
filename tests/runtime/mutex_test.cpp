#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a mutex goes round in order, and one that unlocks cannot barge back in") {
  leat::Mutex mutex;
  Ints order;
  const auto work = [&](int id) -> leat::Task<> {
    for (int round = 0; round < 2; ++round) {
      const auto guard = co_await mutex.lock();
      order.push_back(id);
      co_await leat::sleep(1s);
    }
  };
  const Stopwatch watch;
  co_await leat::when_all(work(1), work(2), work(3));
  CHECK(order == Ints{1, 2, 3, 1, 2, 3});
  CHECK(watch.elapsed() == 6s);
}

SIMULATED_TEST("a lock that timed out leaves the mutex to its holder") {
  leat::Mutex mutex;
  auto guard = co_await mutex.lock();
  const auto second = co_await leat::timeout(1s, mutex.lock());
  CHECK(second.timed_out());
  CHECK_FALSE(mutex.try_lock().has_value());
  guard.unlock();
  CHECK_FALSE(guard.owns_lock());
  CHECK(mutex.try_lock().has_value());
}

SIMULATED_TEST("a cancelled holder unlocks") {
  leat::Mutex mutex;
  co_await leat::timeout(1s, [&]() -> leat::Task<> {
    const auto guard = co_await mutex.lock();
    co_await forever();
  });
  CHECK(mutex.try_lock().has_value());
}
