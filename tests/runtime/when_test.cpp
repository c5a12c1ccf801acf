#include <ranges>
#include <sstream>

#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("when_all waits for everything at once") {
  const Stopwatch watch;
  const auto all = co_await leat::when_all(value_after(2s, 1), leat::sleep(3s), value_after(1s, 2));
  CHECK(std::get<0>(all) == 1);
  CHECK(std::get<2>(all) == 2);
  CHECK(watch.elapsed() == 3s);
}

SIMULATED_TEST("a failure in when_all cancels the rest") {
  const auto all = co_await leat::attempt(leat::when_all(forever(), throw_after(1s, "no")));
  CHECK(all.message() == "no");
  const Ints delays{9, 1, 9};
  const Stopwatch watch;
  const auto each = co_await leat::attempt(
      leat::when_all(delays, [](int delay) { return throw_after(delay * 1s, "one"); }));
  CHECK(each.message() == "one");
  CHECK(watch.elapsed() == 1s);
}

SIMULATED_TEST("when_all over a range keeps the range's order") {
  const auto slowly = [](const int& number) -> leat::Task<int> {
    co_await leat::sleep(number * 1s);
    co_return number;
  };
  const Ints numbers{3, 1, 2};
  const Ints held = co_await leat::when_all(numbers, slowly);
  CHECK(held == numbers);
  const Ints made_up = co_await leat::when_all(std::views::iota(1, 4), slowly);
  CHECK(made_up == Ints{1, 2, 3});
  std::istringstream text("3 1 2");
  const Ints read_once = co_await leat::when_all(std::views::istream<int>(text), slowly);
  CHECK(read_once == numbers);
  const Ints none = co_await leat::when_all(Ints(), slowly);
  CHECK(none.empty());
}

SIMULATED_TEST("a ready operation beats an endless sleep in either order, and the loser is gone") {
  Trace trace;
  const auto lose = [](Witness) -> leat::Task<> { co_await forever(); };
  const auto win = [] { return 7; };
  const auto first = co_await leat::when_any(win, lose(Witness(trace, "second")));
  CHECK(std::get<0>(first) == 7);
  CHECK_FALSE(std::get<1>(first).has_value());
  CHECK(trace == Trace{"second"});
  const auto second = co_await leat::when_any(lose(Witness(trace, "first")), win);
  CHECK(std::get<1>(second) == 7);
  CHECK(trace == Trace{"second", "first"});
}

SIMULATED_TEST("when_any prefers earlier arguments, and leaves the later ones untouched") {
  leat::Channel<int> first(1);
  leat::Channel<int> second(1);
  co_await second.send(2);
  for (int round = 0; round < 1000; ++round) {
    co_await first.send(1);
    const auto race = co_await leat::when_any(first.receive(), second.receive());
    REQUIRE(std::get<0>(race).has_value());
  }
  CHECK(second.size() == 1);
}

SIMULATED_TEST("when_any delivers every branch that took effect") {
  leat::Channel<int> first(0);
  leat::Channel<int> second(0);
  const auto both = co_await leat::when_all(leat::when_any(first.receive(), second.receive()), [&] {
    return first.try_send(1) && second.try_send(2);
  });
  CHECK(std::get<1>(both));
  CHECK(std::get<0>(std::get<0>(both)).value() == 1);
  CHECK(std::get<1>(std::get<0>(both)).value() == 2);
}

SIMULATED_TEST("an operation that a function returns keeps a small item that was a temporary") {
  leat::Channel<int> channel(0);
  const Ints ids{1, 2, 3};
  Ints received;
  const auto receive_later = [&]() -> leat::Task<> {
    co_await leat::sleep(1s);
    while (received.size() < ids.size()) received.push_back((co_await channel.receive()).value());
  };
  co_await leat::when_all(leat::when_all(ids, [&](int id) { return channel.send(id + 1); }),
                          receive_later);
  CHECK(received == Ints{2, 3, 4});
}

SIMULATED_TEST("a when_all that fails lets go of its results at once, though it is an operand") {
  leat::Mutex mutex;
  const auto lock_later = [&]() -> leat::Task<> {
    co_await leat::sleep(2s);
    CHECK(mutex.try_lock().has_value());
  };
  co_await leat::when_all(leat::attempt(leat::when_all(mutex.lock(), throw_after(1s, "no"))),
                          lock_later);
}
