#include "support/loops.hpp"

using namespace support;

SIMULATED_TEST("readers share the mutex, a writer has it alone, and they get it in order") {
  leat::SharedMutex mutex;
  Trace trace;
  const Stopwatch watch;
  const auto hold = [&](std::string name) -> leat::Task<> {
    auto locking = name.starts_with('w') ? mutex.lock() : mutex.lock_shared();
    const auto guard = co_await std::move(locking);
    trace.push_back(fmt::format("{} at {}", name, watch.elapsed() / 1s));
    co_await leat::sleep(1s);
  };
  co_await leat::when_all(hold("r1"), hold("r2"), hold("w1"), hold("r3"), hold("r4"), hold("w2"));
  CHECK(trace == Trace{"r1 at 0", "r2 at 0", "w1 at 1", "r3 at 2", "r4 at 2", "w2 at 3"});
}

SIMULATED_TEST("a writer that gives up lets in the readers behind it") {
  leat::SharedMutex mutex;
  const auto reading = co_await mutex.lock_shared();
  const Stopwatch watch;
  const auto read_later = [&]() -> leat::Task<leat::Duration> {
    CHECK_FALSE(mutex.try_lock_shared());
    const auto guard = co_await mutex.lock_shared();
    co_return watch.elapsed();
  };
  const auto both = co_await leat::when_all(leat::timeout(1s, mutex.lock()), read_later);
  CHECK(std::get<0>(both).timed_out());
  CHECK(std::get<1>(both) == 1s);
}

TEST_CASE("a shared mutex can be tried, and unlocked early") {
  leat::SharedMutex mutex;
  auto reading = mutex.try_lock_shared();
  CHECK(mutex.try_lock_shared());
  CHECK_FALSE(mutex.try_lock());
  reading->unlock();
  CHECK_FALSE(reading->owns_lock());
  const auto writing = mutex.try_lock();
  CHECK(writing->owns_lock());
  CHECK_FALSE(mutex.try_lock_shared());
}

LOOPS_TEST(2, "across loops, a reader never sees a write half done") {
  leat::SharedMutex mutex;
  int first = 0;
  int second = 0;
  co_await leat::on_each_loop([&]() -> leat::Task<> {
    for (int round = 0; round < 2000; ++round) {
      auto guard = co_await mutex.lock();
      ++first;
      co_await leat::yield();
      ++second;
      guard.unlock();
      guard = co_await mutex.lock_shared();
      REQUIRE(first == second);
    }
  });
  CHECK(second == 4000);
}
