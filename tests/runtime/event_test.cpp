#include <memory>

#include "support/tasks.hpp"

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
