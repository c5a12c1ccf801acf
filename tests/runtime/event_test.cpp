#include <memory>

#include "support/loops.hpp"

using namespace support;

SIMULATED_TEST("setting an event wakes its waiters in order, even if it is reset at once") {
  leat::Event event;
  Ints woken;
  const auto wait = [&](int id) -> leat::Task<> {
    co_await event.wait();
    woken.push_back(id);
  };
  co_await leat::when_all(wait(1), wait(2), wait(3), [&] {
    event.set();
    CHECK(woken.empty());
    event.reset();
  });
  CHECK(woken == Ints{1, 2, 3});
}

SIMULATED_TEST("an event stays set until it is reset") {
  leat::Event event;
  event.set();
  co_await event.wait();
  co_await event.wait();
  CHECK(event.is_set());
  event.reset();
  CHECK_FALSE(event.is_set());
  const auto wait = co_await leat::timeout(1s, event.wait());
  CHECK(wait.timed_out());
}

SIMULATED_TEST("destroying an event fails its waiters") {
  auto event = std::make_unique<leat::Event>();
  const auto both = co_await leat::when_all(leat::attempt(event->wait()), [&] { event.reset(); });
  CHECK(std::get<0>(both).error() == leat::Errc::closed);
}

LOOPS_TEST(40, "an event wakes the waiters of many loops, each loop's in order") {
  leat::Event event;
  leat::Semaphore waiting_loops(0);
  const auto wait_here = [&]() -> leat::Task<Ints> {
    Ints woken;
    co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      for (int number = 0; number < 3; ++number) {
        scope.spawn([&, number]() -> leat::Task<> {
          co_await event.wait();
          woken.push_back(number);
        });
      }
      co_await leat::yield();
      waiting_loops.release();
    });
    co_return woken;
  };
  const auto set_when_all_wait = [&]() -> leat::Task<> {
    const auto all = co_await waiting_loops.acquire(leat::loop_count());
    event.set();
  };
  const auto both = co_await leat::when_all(leat::on_each_loop(wait_here), set_when_all_wait);
  CHECK(std::get<0>(both) == std::vector<Ints>(40, Ints{0, 1, 2}));
}
