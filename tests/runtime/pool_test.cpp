#include <memory>

#include <leat/io.hpp>

#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a pool makes items as they are needed, up to its capacity, and lends in order") {
  leat::Pool<Token> pool(2, [made = std::make_unique<int>(0)] { return Token(++*made); });
  CHECK_FALSE(pool.try_acquire().has_value());
  const Ints ids{1, 2, 3, 4, 5};
  Ints order;
  const Stopwatch watch;
  co_await leat::when_all(ids, [&](int id) -> leat::Task<> {
    const auto lease = co_await pool.acquire();
    CHECK(lease->value <= 2);
    order.push_back(id);
    co_await leat::sleep(1s);
  });
  CHECK(order == ids);
  CHECK(watch.elapsed() == 3s);
}

SIMULATED_TEST("a factory's failure goes to its caller, and the next waiter tries again") {
  int calls = 0;
  leat::Pool<int> pool(1, [&]() -> leat::Task<int> {
    if (++calls == 1) co_await throw_after(1s, "refused");
    co_return calls;
  });
  const auto both = co_await leat::when_all(leat::attempt(pool.acquire()), pool.acquire());
  CHECK(std::get<0>(both).message() == "refused");
  CHECK(*std::get<1>(both) == 2);
}

SIMULATED_TEST("cancelling a factory frees its place") {
  leat::Pool<int> pool(1, [] { return value_after(2s, 7); });
  const auto first = co_await leat::timeout(1s, pool.acquire());
  CHECK(first.timed_out());
  const auto second = co_await pool.acquire();
  CHECK(*second == 7);
}

SIMULATED_TEST("a released item is lent again, and a discarded one is replaced") {
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  auto lease = co_await pool.acquire();
  lease.release();
  lease = co_await pool.acquire();
  CHECK(*lease == 1);
  lease.discard();
  CHECK_FALSE(lease);
  lease = co_await pool.acquire();
  CHECK(*lease == 2);
}

SIMULATED_TEST("a pool of ready items fails its waiters once all are discarded") {
  std::vector<Token> items;
  items.emplace_back(1);
  items.emplace_back(2);
  leat::Pool<Token> pool(std::move(items), leat::Interrupted::reuse);
  pool.try_acquire()->discard();
  CHECK(pool.capacity() == 1);
  auto last = co_await pool.acquire();
  const auto both = co_await leat::when_all(leat::attempt(pool.acquire()), [&] { last.discard(); });
  CHECK(std::get<0>(both).error() == leat::Errc::closed);
}

TEST_CASE("a pool without room is an error") {
  CHECK(error_of([] { leat::Pool<int> pool(0, [] { return 1; }); }) == leat::Errc::misuse);
  CHECK(error_of([] { leat::Pool<int> pool(Ints{}, leat::Interrupted::reuse); }) ==
        leat::Errc::misuse);
}

SIMULATED_TEST("the caller after a cancelled one does not get its reply") {
  co_await leat::with_scope([](leat::Scope& scope) -> leat::Task<> {
    const auto echo_slowly = [](leat::MemoryStream server) -> leat::Task<> {
      std::string letter = "?";
      while (true) {
        if (co_await server.read(letter) == 0) co_return;
        co_await leat::sleep(1s);
        (void)co_await leat::attempt(server.write(letter));
      }
    };
    leat::Pool<leat::MemoryStream> pool(1, [&] {
      auto ends = leat::stream_pair(16);
      scope.spawn(echo_slowly, std::move(ends.second));
      return std::move(ends.first);
    });
    const auto ask = [&](std::string letter) -> leat::Task<std::string> {
      const auto lease = co_await pool.acquire();
      co_await lease->write(letter);
      (void)co_await lease->read(letter);
      co_return letter;
    };
    const auto first = co_await leat::timeout(1ms, ask("a"));
    CHECK(first.timed_out());
    const std::string second = co_await ask("b");
    CHECK(second == "b");
  });
}

SIMULATED_TEST("a lease that an exception destroys is discarded, also as a parameter") {
  using Lease = leat::Pool<int>::Lease;
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  const auto hold_and_throw = [&]() -> leat::Task<> {
    const Lease lease = co_await pool.acquire();
    throw std::runtime_error("no");
  };
  const auto take_and_throw = [](Lease) -> leat::Task<> { co_await throw_after(1s, "no"); };
  const auto take_and_return = [](Lease) -> leat::Task<> { co_return; };

  (void)co_await leat::attempt(hold_and_throw());
  Lease lease = co_await pool.acquire();
  CHECK(*lease == 2);
  (void)co_await leat::attempt(take_and_throw(std::move(lease)));
  lease = co_await pool.acquire();
  CHECK(*lease == 3);
  co_await take_and_return(std::move(lease));
  lease = co_await pool.acquire();
  CHECK(*lease == 3);
}

SIMULATED_TEST("a pool of ready items does with an interrupted one as it was told") {
  const auto hold = [](leat::Pool<int>& pool) -> leat::Task<> {
    const auto lease = co_await pool.acquire();
    co_await forever();
  };
  leat::Pool<int> reusing(Ints{1, 2}, leat::Interrupted::reuse);
  leat::Pool<int> discarding(Ints{1, 2}, leat::Interrupted::discard);
  (void)co_await leat::timeout(1s, leat::when_all(hold(reusing), hold(discarding)));
  CHECK(reusing.capacity() == 2);
  CHECK(discarding.capacity() == 1);
}

SIMULATED_TEST("a lease that a blocking function holds is discarded if that fails or gives up") {
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  leat::Channel<int> silent(1);
  const auto use = [&](leat::Pool<int>::Lease lease, auto work) {
    return leat::blocking([lease = std::move(lease), work] { work(); });
  };

  auto lease = co_await pool.acquire();
  co_await use(std::move(lease), [] {});
  lease = co_await pool.acquire();
  CHECK(*lease == 1);
  (void)co_await leat::attempt(use(std::move(lease), [] { throw std::runtime_error("no"); }));
  lease = co_await pool.acquire();
  CHECK(*lease == 2);
  (void)co_await leat::timeout(1s, use(std::move(lease), [&] { silent.blocking_receive(); }));
  lease = co_await pool.acquire();
  CHECK(*lease == 3);
}

SIMULATED_TEST("a lease that retry keeps is discarded if the last attempt fails") {
  using Lease = leat::Pool<int>::Lease;
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  Lease lease = co_await pool.acquire();
  const auto fail = [](const Lease&) { return throw_after(1s, "no"); };
  (void)co_await leat::attempt(leat::retry({.attempts = 2}, fail, std::move(lease)));
  lease = co_await pool.acquire();
  CHECK(*lease == 2);
}

SIMULATED_TEST("a lease is discarded with an operand that is stopped before it starts") {
  using Lease = leat::Pool<int>::Lease;
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  const auto read_reply = [](Lease) -> leat::Task<> { co_return; };
  const auto capture = [](Lease lease) { return [lease = std::move(lease)] {}; };
  const auto fail = [] { throw std::runtime_error("no"); };
  const auto win = [] {};

  Lease lease = co_await pool.acquire();
  (void)co_await leat::when_any(win, read_reply(std::move(lease)));
  lease = co_await pool.acquire();
  CHECK(*lease == 2);
  (void)co_await leat::when_any(win, capture(std::move(lease)));
  lease = co_await pool.acquire();
  CHECK(*lease == 3);
  (void)co_await leat::attempt(leat::when_any(fail, read_reply(std::move(lease))));
  lease = co_await pool.acquire();
  CHECK(*lease == 4);
  (void)co_await leat::attempt(leat::when_all(fail, read_reply(std::move(lease))));
  lease = co_await pool.acquire();
  CHECK(*lease == 5);

  // The winner keeps its item.
  (void)co_await leat::when_any(capture(std::move(lease)), forever());
  lease = co_await pool.acquire();
  CHECK(*lease == 5);
}

SIMULATED_TEST("a lease is discarded with the result of a when_all that fails") {
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  (void)co_await leat::attempt(leat::when_all(pool.acquire(), throw_after(1s, "no")));
  const auto lease = co_await pool.acquire();
  CHECK(*lease == 2);
}
