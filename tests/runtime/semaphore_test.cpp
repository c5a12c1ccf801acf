#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a semaphore lets no more tasks in than it has permits") {
  leat::Semaphore semaphore(3);
  const Stopwatch watch;
  co_await leat::when_all(Ints(12), [&](int) -> leat::Task<> {
    const auto permit = co_await semaphore.acquire();
    co_await leat::sleep(1s);
  });
  CHECK(watch.elapsed() == 4s);
  CHECK(semaphore.available() == 3);
}

SIMULATED_TEST("a waiter for many permits is not overtaken") {
  leat::Semaphore semaphore(2);
  Ints order;
  const auto take = [&](int count) -> leat::Task<> {
    const auto permit = co_await semaphore.acquire(static_cast<std::size_t>(count));
    order.push_back(static_cast<int>(permit.count()));
  };
  co_await leat::when_all(take(3), take(1), [&] {
    CHECK_FALSE(semaphore.try_acquire().has_value());
    semaphore.release();
  });
  CHECK(order == Ints{3, 1});
}

SIMULATED_TEST("cancelling the first waiter serves those behind it") {
  leat::Semaphore semaphore(1);
  const auto both =
      co_await leat::when_all(leat::timeout(1s, semaphore.acquire(2)), semaphore.acquire());
  CHECK(std::get<0>(both).timed_out());
  CHECK(std::get<1>(both).count() == 1);
}

SIMULATED_TEST("a permit that nobody takes from when_all is given back") {
  leat::Semaphore semaphore(1);
  const auto all =
      co_await leat::attempt(leat::when_all(semaphore.acquire(), throw_after(1s, "no")));
  CHECK_FALSE(all);
  CHECK(semaphore.available() == 1);
}

TEST_CASE("a permit is given back once, or not at all if it is forgotten") {
  leat::Semaphore semaphore(5);
  {
    leat::Semaphore::Permit permit = semaphore.try_acquire(2).value();
    permit = semaphore.try_acquire(3).value();
    CHECK(semaphore.available() == 2);
    permit.release();
  }
  CHECK(semaphore.available() == 5);
  semaphore.try_acquire(4)->forget();
  CHECK(semaphore.available() == 1);
}

SIMULATED_TEST("closing a semaphore fails present and later waits") {
  leat::Semaphore semaphore(0);
  const auto both =
      co_await leat::when_all(leat::attempt(semaphore.acquire()), [&] { semaphore.close(); });
  CHECK(std::get<0>(both).error() == leat::Errc::closed);
  semaphore.release();
  const auto later = co_await leat::attempt(semaphore.acquire());
  CHECK(later.error() == leat::Errc::closed);
}
