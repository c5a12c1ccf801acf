// Handlers that fail: for one bad entry, for its whole batch, or for all while a backend is away.

#include <algorithm>
#include <random>
#include <set>
#include <span>
#include <stdexcept>

#include <leat/stages.hpp>

#include "fixture.hpp"

namespace redis_test {
namespace {

int number_of(const redis::Entry& entry) {
  return std::stoi(entry.at("n"));
}

Task<std::set<int>> dead_numbers(Broker& broker) {
  const Strings letters = co_await broker.dead_letters();
  std::set<int> numbers;
  for (const std::string& letter : letters) numbers.insert(std::stoi(letter.substr(2)));
  co_return numbers;
}

/// Stores 100 entries in batches, of which any that has a `bad` one is refused whole.
Task<> store_in_batches(std::set<int> bad, std::size_t max_attempts) {
  Broker broker;
  co_await broker.add(100);
  std::set<int> stored;
  const auto put = [&](std::span<int> rows) {
    const auto is_bad = [&](int row) { return bad.contains(row); };
    if (std::ranges::any_of(rows, is_bad)) throw std::runtime_error("a constraint is broken");
    stored.insert(rows.begin(), rows.end());
  };
  leat::Stage<int> store({}, leat::batched({.size = 100, .linger = 3ms}, put));
  redis::ConsumerOptions options = member("a");
  options.max_attempts = max_attempts;
  redis::Consumer consumer(broker.server.options(), options);
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    co_await store.call(number_of(entry));
  };
  // Several bad entries that happen to run last look like an outage, which any good one ends.
  // A single one needs no such help.
  const auto keep_adding = [&]() -> Task<> {
    for (int n = 100;; ++n) {
      co_await leat::sleep(50ms);
      if (bad.size() > 1) co_await broker.add(1, n);
    }
  };
  const auto settle = [&]() -> Task<> {
    const auto is_first = [](int n) { return n < 100; };
    co_await until(
        [&] { return std::ranges::count_if(stored, is_first) == 100 - std::ssize(bad); });
    co_await broker.until_none_pending();
  };
  leat::Supervisor supervisor(store);
  co_await supervisor.run([&] {
    return run_beside(consumer, handle,
                      [&]() -> Task<> { co_await leat::when_any(settle, keep_adding); });
  });
  const std::set<int> dead = co_await dead_numbers(broker);
  CHECK(dead == bad);
}

}  // namespace

IO_TEST("a bad entry takes no batch down with it") {
  co_await store_in_batches({41}, 5);
  std::minstd_rand random(1);
  for (std::size_t attempts = 1; attempts <= 3; ++attempts) {
    std::set<int> bad;
    while (bad.size() < 2 * attempts) bad.insert(static_cast<int>(random() % 100));
    co_await store_in_batches(bad, attempts);
  }
}

IO_TEST("an entry runs alone in its last attempt") {
  Broker broker;
  co_await broker.add(200);
  redis::ConsumerOptions options = member("a");
  options.max_held = 10;
  redis::Consumer consumer(broker.server.options(), options);
  int running = 0;
  int started = 0;
  int done = 0;
  std::vector<bool> alone;
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    const bool first_in = ++running == 1;
    const int number = ++started;
    co_await leat::sleep(3ms);
    --running;
    if (number_of(entry) == 0) {
      alone.push_back(first_in && number == started);
      throw std::runtime_error("bad");
    }
    ++done;
  };
  co_await run_beside(consumer, handle,
                      [&] { return until([&] { return done == 199 && alone.size() == 5; }); });
  CHECK_FALSE(alone.front());
  CHECK(alone.back());
  const std::set<int> dead = co_await dead_numbers(broker);
  CHECK(dead == std::set{0});
}

IO_TEST("a handler that hangs before or in a last attempt does not stop the other entries") {
  for (const bool bad_one_hangs : {false, true}) {
    Broker broker;
    co_await broker.add(2);
    redis::ConsumerOptions options = member("a");
    options.max_attempts = 2;
    redis::Consumer consumer(broker.server.options(), options);
    leat::Event gate;
    bool is_hanging = false;
    int failures = 0;
    int done = 0;
    const auto handle = [&](const redis::Entry& entry) -> Task<> {
      const int number = number_of(entry);
      if (bad_one_hangs ? number == 0 && failures == 1 : number == 1) {
        is_hanging = true;
        co_await gate.wait();
      }
      if (number == 0) {
        ++failures;
        throw std::runtime_error("bad");
      }
      ++done;
    };
    co_await run_beside(consumer, handle, [&]() -> Task<> {
      co_await until([&] { return is_hanging && failures == 1; });
      co_await leat::sleep(50ms);
      co_await broker.add(5, 2);
      co_await until([&] { return done >= 5; });
      gate.set();
      co_await broker.until_none_pending();
    });
    CHECK(done == 6);
    // An attempt that others have run beside does not count.
    CHECK(failures >= (bad_one_hangs ? 3 : 2));
    const std::set<int> dead = co_await dead_numbers(broker);
    CHECK(dead == std::set{0});
  }
}

IO_TEST("entries whose last attempts a hanging handler puts off still succeed after an outage") {
  Broker broker;
  co_await broker.add(10);
  redis::ConsumerOptions options = member("a");
  options.max_attempts = 2;
  options.max_held = 4;
  redis::Consumer consumer(broker.server.options(), options);
  leat::Event gate;
  int failures = 0;
  int done = 0;
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    if (number_of(entry) == 0) co_await gate.wait();
    if (failures < 6) {
      ++failures;
      throw std::runtime_error("the database is away");
    }
    ++done;
  };
  co_await run_beside(consumer, handle, [&]() -> Task<> {
    co_await until([&] { return done == 9; });
    gate.set();
    co_await broker.until_none_pending();
  });
  const Strings letters = co_await broker.dead_letters();
  CHECK(letters.empty());
}

IO_TEST("an outage makes no dead letter, and is probed with one entry at a time") {
  std::minstd_rand random(2);
  for (const std::size_t max_attempts : {1U, 2U, 5U}) {
    Broker broker;
    co_await broker.add(300);
    redis::ConsumerOptions options = member("a");
    options.max_attempts = max_attempts;
    options.max_held = 2 + random() % 40;
    redis::Consumer consumer(broker.server.options(), options);
    const std::size_t stored_before = random() % 100;
    std::set<int> stored;
    support::Ints probes;
    int running = 0;
    bool back = false;
    const auto handle = [&](const redis::Entry& entry) -> Task<> {
      // Entries that were read before the outage was suspected still have their first attempt.
      if (!back && probes.size() > 2 * options.max_held + 10) CHECK(running == 0);
      ++running;
      co_await leat::sleep(std::chrono::microseconds(random() % 500));
      --running;
      if (back || stored.size() < stored_before) {
        stored.insert(number_of(entry));
      } else {
        probes.push_back(number_of(entry));
        throw std::runtime_error("the database is away");
      }
    };
    co_await run_beside(consumer, handle, [&]() -> Task<> {
      co_await until([&] { return probes.size() > 2 * options.max_held + 50; });
      back = true;
      co_await until([&] { return stored.size() == 300; });
    });
    CHECK(std::set(probes.end() - 20, probes.end()).size() > 10);
    const Strings letters = co_await broker.dead_letters();
    CHECK(letters.empty());
  }
}

IO_TEST("unread entries are probed too, so that a run of bad ones holds nothing up") {
  Broker broker;
  co_await broker.add(200);
  redis::ConsumerOptions options = member("a");
  options.max_held = 4;
  redis::Consumer consumer(broker.server.options(), options);
  int stored = 0;
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    if (number_of(entry) < 10) throw std::runtime_error("bad");
    ++stored;
    co_return;
  };
  co_await run_beside(consumer, handle, [&] { return until([&] { return stored == 190; }); });
  const std::set<int> dead = co_await dead_numbers(broker);
  CHECK_FALSE(dead.empty());
  CHECK(dead.lower_bound(10) == dead.end());
}

IO_TEST("a consumer that is full of bad entries buries them, and handles all the others") {
  for (const bool in_one_run : {false, true}) {
    Broker broker;
    co_await broker.add(600);
    std::minstd_rand random(6);
    std::set<int> bad;
    for (int n = 0; n < 500; ++n) {
      if (in_one_run ? n < 40 : random() % 10 < 3) bad.insert(n);
    }
    redis::ConsumerOptions options = member("a");
    options.max_held = 32;
    redis::Consumer consumer(broker.server.options(), options);
    std::size_t stored = 0;
    std::size_t failures = 0;
    const auto handle = [&](const redis::Entry& entry) -> Task<> {
      const bool is_bad = bad.contains(number_of(entry));
      ++(is_bad ? failures : stored);
      if (is_bad) throw std::runtime_error("bad");
      co_return;
    };
    co_await run_beside(consumer, handle, [&]() -> Task<> {
      co_await until([&] { return stored + bad.size() == 600; });
      co_await broker.until_none_pending();
    });
    const std::set<int> dead = co_await dead_numbers(broker);
    CHECK(dead == bad);
    // False alarms waste few attempts.
    CHECK(failures < 2 * options.max_attempts * bad.size());
  }
}

IO_TEST("an outage that follows a spell of scattered failures makes no dead letter") {
  Broker broker;
  co_await broker.add(200);
  redis::ConsumerOptions options = member("a");
  options.max_held = 8;
  options.retry_delay = 20ms;
  redis::Consumer consumer(broker.server.options(), options);
  std::size_t stored = 0;
  std::size_t failures = 0;
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    const int n = number_of(entry);
    const bool fails = failures < 42 && (n >= 14 || n % 2 == 0);
    ++(fails ? failures : stored);
    if (fails) throw std::runtime_error("the database is going");
    co_return;
  };
  co_await run_beside(consumer, handle, [&] { return until([&] { return stored == 200; }); });
  const Strings letters = co_await broker.dead_letters();
  CHECK(letters.empty());
}

IO_TEST("failures count again after max_outage") {
  Broker broker;
  co_await broker.add(6);
  redis::ConsumerOptions options = member("a");
  options.max_outage = 400ms;
  options.max_attempts = 2;
  redis::Consumer consumer(broker.server.options(), options);
  const support::Stopwatch watch;
  const auto handle = [](const redis::Entry&) { return support::throw_after(0s, "no luck"); };
  co_await run_beside(consumer, handle, [&]() -> Task<> {
    for (std::size_t dead = 0; dead < 6 && watch.elapsed() < 30s;) {
      co_await leat::sleep(5ms);
      dead = (co_await broker.dead_letters()).size();
      if (dead > 0) CHECK(watch.elapsed() >= options.max_outage);
    }
  });
  const Strings letters = co_await broker.dead_letters();
  CHECK(letters.size() == 6);
}

IO_TEST("bad entries that are left when the good ones are done are no outage") {
  Broker broker;
  co_await broker.add(12);
  redis::ConsumerOptions options = member("a");
  options.retry_delay = 10ms;
  redis::Consumer consumer(broker.server.options(), options);
  int stored = 0;
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    if (number_of(entry) % 3 == 0) throw std::runtime_error("bad");
    ++stored;
    co_return;
  };
  co_await run_beside(consumer, handle, [&]() -> Task<> {
    co_await until([&] { return stored == 8; });
    co_await broker.until_none_pending();
  });
  const std::set<int> dead = co_await dead_numbers(broker);
  CHECK(dead == std::set{0, 3, 6, 9});
}

}  // namespace redis_test
