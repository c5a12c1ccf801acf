#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("notify_one wakes the longest waiter and notify_all the rest, with the mutex") {
  leat::Mutex mutex;
  leat::Condition condition;
  Ints woken;
  const auto wait = [&](int id) -> leat::Task<> {
    auto guard = co_await mutex.lock();
    co_await condition.wait(guard);
    CHECK(guard.owns_lock());
    woken.push_back(id);
  };
  co_await leat::when_all(wait(1), wait(2), wait(3), [&]() -> leat::Task<> {
    condition.notify_one();
    co_await leat::sleep(1s);
    CHECK(woken == Ints{1});
    condition.notify_all();
  });
  CHECK(woken == Ints{1, 2, 3});
}

SIMULATED_TEST("a wait with a predicate goes on until that holds") {
  leat::Mutex mutex;
  leat::Condition condition;
  int count = 0;
  auto guard = co_await mutex.lock();
  co_await condition.wait(guard, [] { return true; });
  const auto wait = [&]() -> leat::Task<> {
    co_await condition.wait(guard, [&] { return count == 3; });
    CHECK(count == 3);
  };
  co_await leat::when_all(wait, [&]() -> leat::Task<> {
    while (count < 3) {
      co_await leat::sleep(1s);
      const auto held = co_await mutex.lock();
      ++count;
      condition.notify_all();
    }
  });
}

SIMULATED_TEST("a wait that times out has the mutex again, and takes no notification") {
  leat::Mutex mutex;
  leat::Condition condition;
  const Stopwatch watch;
  const auto impatient = [&]() -> leat::Task<> {
    auto guard = co_await mutex.lock();
    const auto wait = co_await leat::timeout(1s, condition.wait(guard));
    CHECK(wait.timed_out());
    CHECK(guard.owns_lock());
    CHECK(watch.elapsed() == 5s);
  };
  const auto patient = [&]() -> leat::Task<> {
    auto guard = co_await mutex.lock();
    co_await condition.wait(guard);
  };
  co_await leat::when_all(impatient, patient, [&]() -> leat::Task<> {
    const auto guard = co_await mutex.lock();
    co_await leat::sleep(5s);
    condition.notify_one();
  });
}

SIMULATED_TEST("a wait that was notified returns, though it times out waiting for the mutex") {
  leat::Mutex mutex;
  leat::Condition condition;
  auto guard = co_await mutex.lock();
  const auto notify_and_hold = [&]() -> leat::Task<> {
    const auto held = co_await mutex.lock();
    condition.notify_one();
    co_await leat::sleep(5s);
  };
  const auto both =
      co_await leat::when_all(leat::timeout(1s, condition.wait(guard)), notify_and_hold);
  CHECK_FALSE(std::get<0>(both).timed_out());
  CHECK(guard.owns_lock());
}

SIMULATED_TEST("waiting without the mutex is an error") {
  leat::Mutex mutex;
  leat::Condition condition;
  auto guard = co_await mutex.lock();
  guard.unlock();
  const auto wait = co_await leat::attempt(condition.wait(guard, [] { return true; }));
  CHECK(wait.error() == leat::Errc::misuse);
}
