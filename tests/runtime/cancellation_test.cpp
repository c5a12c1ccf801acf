#include <algorithm>
#include <functional>
#include <optional>

#include "support/tasks.hpp"

using namespace support;

namespace {

struct UnwindingProbe {
  ~UnwindingProbe() { seen = leat::unwinding(); }
  bool& seen;
};

template <class Wait>
leat::Task<> park(Trace& trace, std::string name, Wait wait) {
  const Witness outer(trace, name + " outer");
  co_await [&]() -> leat::Task<> {
    const Witness inner(trace, name + " inner");
    (void)co_await wait();
    FAIL_CHECK("a wait returned: " << name);
  }();
}

/// Wakes the first of two waiters and cancels it in the same turn, in either order. Exactly one
/// of the two must get what was handed out.
template <class Wait, class Wake>
leat::Task<> check_nothing_lost(Wait wait, Wake wake, bool cancel_first) {
  std::vector<leat::detail::ValueOf<decltype(wait())>> received;
  leat::Scope* first = nullptr;
  const auto receive = [&]() -> leat::Task<> { received.push_back(co_await wait()); };
  const auto in_own_scope = [&](leat::Scope& scope) {
    first = &scope;
    return receive();
  };
  co_await leat::when_all(leat::with_scope(in_own_scope), leat::timeout(1h, receive),
                          [&]() -> leat::Task<> {
                            co_await leat::sleep(1s);
                            if (cancel_first) first->cancel();
                            wake();
                            if (!cancel_first) first->cancel();
                          });
  CHECK(received.size() == 1);
}

}  // namespace

SIMULATED_TEST("waking a waiter and cancelling it in the same turn loses nothing") {
  for (const bool cancel_first : {false, true}) {
    leat::Channel<int> channel(0);
    co_await check_nothing_lost([&] { return channel.receive(); },
                                [&] { CHECK(channel.try_send(1)); }, cancel_first);
    leat::Mutex mutex;
    auto guard = mutex.try_lock();
    co_await check_nothing_lost([&] { return mutex.lock(); }, [&] { guard.reset(); }, cancel_first);
    leat::Semaphore semaphore(0);
    co_await check_nothing_lost([&] { return semaphore.acquire(); }, [&] { semaphore.release(); },
                                cancel_first);
    leat::Pool<int> pool(Ints(1), leat::Interrupted::reuse);
    auto lease = pool.try_acquire();
    co_await check_nothing_lost([&] { return pool.acquire(); }, [&] { lease.reset(); },
                                cancel_first);
  }
}

SIMULATED_TEST("stopping tasks in every kind of wait runs each destructor once, inner first") {
  leat::Channel<int> empty(0);
  leat::Channel<int> full(0);
  leat::Event event;
  leat::Mutex held;
  const auto guard = held.try_lock();
  leat::Mutex mutex;
  leat::Condition condition;
  leat::Semaphore semaphore(0);
  leat::Pool<int> pool(1, [] { return value_after(1h, 1); });
  const leat::Promise<> promise;
  leat::Ticker ticker(1h);
  leat::RateLimiter limiter(1e-3);
  CHECK(limiter.try_acquire());

  Trace trace;
  Trace names;
  const Stopwatch watch;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    const auto add = [&]<class Wait>(const char* name, Wait wait) {
      scope.spawn(park<Wait>, std::ref(trace), names.emplace_back(name), wait);
    };
    const int item = 1;
    add("sleep", [] { return leat::sleep(1h); });
    add("send", [&] { return full.send(item); });
    add("receive", [&] { return empty.receive(); });
    add("event", [&] { return event.wait(); });
    add("mutex", [&] { return held.lock(); });
    add("semaphore", [&] { return semaphore.acquire(); });
    add("factory", [&] { return pool.acquire(); });
    add("pool", [&] { return pool.acquire(); });
    add("promise", [&] { return promise.wait(); });
    add("ticker", [&] { return ticker.tick(); });
    add("limiter", [&] { return limiter.acquire(); });
    add("timeout", [] { return leat::timeout(1h, forever()); });
    add("all", [] { return leat::when_all(forever(), forever()); });
    add("any", [] { return leat::when_any(forever(), forever()); });
    add("loop", [] { return leat::on_loop(0, forever); });
    add("blocking", [&] { return leat::blocking([&] { empty.blocking_receive(); }); });
    add("condition", [&]() -> leat::Task<> {
      auto locked = co_await mutex.lock();
      co_await condition.wait(locked);
    });
    co_await leat::sleep(1s);
    const auto never_started = [](Witness) { FAIL_CHECK("a cancelled task started"); };
    scope.spawn(never_started, Witness(trace, "unstarted"));
    scope.spawn_anywhere(never_started, Witness(trace, "unstarted"));
    scope.cancel();
  });

  CHECK(watch.elapsed() == 1s);
  CHECK(trace.size() == 2 * names.size() + 2);
  for (const std::string& name : names) {
    CAPTURE(name);
    const auto inner = std::find(trace.begin(), trace.end(), name + " inner");
    CHECK(std::find(inner, trace.end(), name + " outer") != trace.end());
  }
  CHECK(mutex.try_lock().has_value());
}

SIMULATED_TEST("children are unwound before the frame that waits for them") {
  Trace trace;
  co_await leat::timeout(1s, [&]() -> leat::Task<> {
    const Witness parent(trace, "parent");
    co_await leat::with_scope([&](leat::Scope& scope) {
      scope.spawn(park<decltype(&forever)>, std::ref(trace), "child", forever);
    });
  });
  CHECK(trace == Trace{"child inner", "child outer", "parent"});
}

SIMULATED_TEST("a destructor can tell a cancellation from a return") {
  bool seen = false;
  const auto wait = [&](leat::Duration time) -> leat::Task<> {
    const UnwindingProbe probe{seen};
    co_await leat::sleep(time);
  };
  co_await leat::timeout(1s, wait(2s));
  CHECK(seen);
  co_await leat::timeout(2s, wait(1s));
  CHECK_FALSE(seen);
}

SIMULATED_TEST("a cancelled task calls and returns, and stops at its next operation") {
  leat::Channel<int> channel(1);
  Ints reached;
  const auto note = [&](int step) -> leat::Task<> { co_return reached.push_back(step); };
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    scope.cancel();
    co_await note(1);
    co_await leat::shield(leat::sleep(1s));
    co_await note(2);
    co_await channel.send(1);
    co_await note(3);
  });
  CHECK(reached == Ints{1, 2});
  CHECK(channel.size() == 0);
}

SIMULATED_TEST("a shield delivers its result, and a timeout inside it still works") {
  const auto late = co_await leat::timeout(1s, leat::shield(value_after(5s, 7)));
  CHECK(late.value() == 7);
  const auto bounded = co_await leat::timeout(1s, leat::shield(leat::timeout(5s, forever())));
  CHECK(bounded.value().timed_out());
}

SIMULATED_TEST("finally cleans up after a return, a failure and a cancellation") {
  int cleaned = 0;
  const auto clean_up = [&]() -> leat::Task<> { cleaned += co_await value_after(1s, 1); };
  const int value = co_await leat::finally(value_after(1s, 7), clean_up);
  CHECK(value == 7);
  const auto failed = co_await leat::attempt(leat::finally(throw_after(1s, "no"), clean_up));
  CHECK(failed.message() == "no");
  const auto cut = co_await leat::timeout(1s, leat::finally(forever(), clean_up));
  CHECK(cut.timed_out());
  CHECK(cleaned == 3);
}

SIMULATED_TEST("a clean-up's failure is thrown, or logged if the body failed too") {
  const CapturedLog log;
  const auto alone = co_await leat::attempt(leat::finally([] {}, throw_after(1s, "clean-up")));
  CHECK(alone.message() == "clean-up");
  const auto both =
      co_await leat::attempt(leat::finally(throw_after(1s, "body"), throw_after(1s, "clean-up")));
  CHECK(both.message() == "body");
  CHECK(log.lines == Trace{"warning: a task failed after another already had: clean-up"});
}
