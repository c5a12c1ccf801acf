// A waiter may destroy what it waited for while its waker is still returning, and a waker may
// destroy it while the waiter is being cancelled. A sanitizer sees any touch after that.

#include <memory>

#include "helper.hpp"
#include "support/loops.hpp"

using namespace support;

namespace {

constexpr int lifetimes = 300;

/// Has another thread call `wake(object)`, awaits `wait(object)`, and destroys the object.
template <class Make, class Wake, class Wait>
leat::Task<int> destroy_when_woken(Make make, Wake wake, Wait wait) {
  Helper helper;
  int woken = 0;
  for (; woken < lifetimes; ++woken) {
    const auto object = make();
    co_await helper.start([&wake, given = object.get()] { wake(*given); });
    (void)co_await wait(*object);
  }
  co_return woken;
}

/// Starts `wait(object)`, and cancels it just as another thread destroys the object.
template <class Make, class Wait>
leat::Task<int> destroy_while_cancelled(Make make, Wait wait) {
  Helper helper;
  int ended = 0;
  for (; ended < lifetimes; ++ended) {
    auto* const object = make().release();
    const auto hand_over = [&]() -> leat::Task<> {
      co_await helper.start([object] { delete object; });
      for (int turn = 0; turn < ended % 8; ++turn) std::this_thread::yield();
    };
    // The wait may end first, if the helper is quick.
    co_await leat::when_any(leat::attempt(wait(*object)), hand_over);
  }
  co_return ended;
}

auto make_rendezvous() {
  return std::make_unique<leat::Channel<int>>(0);
}

auto make_empty_semaphore() {
  return std::make_unique<leat::Semaphore>(0);
}

}  // namespace

LOOPS_TEST(1, "a task that a thread has woken may destroy the channel, event or semaphore") {
  using Channel = leat::Channel<int>;
  const int receivers = co_await destroy_when_woken(
      make_rendezvous, [](Channel& channel) { channel.blocking_send(1); },
      [](Channel& channel) { return channel.receive(); });
  const int senders = co_await destroy_when_woken(
      make_rendezvous, [](Channel& channel) { channel.blocking_receive(); },
      [](Channel& channel) -> leat::Task<> { co_await channel.send(1); });
  const int events = co_await destroy_when_woken([] { return std::make_unique<leat::Event>(); },
                                                 [](leat::Event& event) { event.set(); },
                                                 [](leat::Event& event) { return event.wait(); });
  const int permits = co_await destroy_when_woken(
      make_empty_semaphore, [](leat::Semaphore& semaphore) { semaphore.release(); },
      [](leat::Semaphore& semaphore) { return semaphore.acquire(); });
  CHECK(receivers + senders + events + permits == 4 * lifetimes);
}

LOOPS_TEST(1, "a task may destroy the mutex and the pool that a thread has just given back") {
  struct Held {
    leat::Mutex mutex;
    leat::Pool<int> pool{Ints{7}, leat::Interrupted::reuse};
  };
  Helper helper;
  for (int round = 0; round < lifetimes; ++round) {
    const auto held = std::make_unique<Held>();
    auto* const guard = new auto(held->mutex.try_lock());
    auto* const lease = new auto(held->pool.try_acquire());
    co_await helper.start([guard, lease] {
      delete guard;
      delete lease;
    });
    const auto both = co_await leat::when_all(held->mutex.lock(), held->pool.acquire());
    REQUIRE(*std::get<1>(both) == 7);
  }
}

LOOPS_TEST(1, "a thread that a task has woken may destroy the channel") {
  int sum = 0;
  {
    Helper helper;
    for (int round = 0; round < lifetimes; ++round) {
      auto* const channel = make_rendezvous().release();
      co_await helper.start([channel, &sum] {
        sum += channel->blocking_receive().value();
        delete channel;
      });
      co_await channel->send(1);
    }
  }
  CHECK(sum == lifetimes);
}

LOOPS_TEST(1, "a wait may be cancelled while a thread destroys the channel") {
  using Channel = leat::Channel<int>;
  const int item = 1;
  const int receivers = co_await destroy_while_cancelled(
      make_rendezvous, [](Channel& channel) { return channel.receive(); });
  const int senders = co_await destroy_while_cancelled(
      make_rendezvous, [&](Channel& channel) { return channel.send(item); });
  CHECK(receivers + senders == 2 * lifetimes);
}

TEST_CASE("a promise may be set while its waiter gives up and its runtime ends") {
  for (int round = 0; round < 100; ++round) {
    const leat::Promise<int> promise;
    const std::jthread setter([promise, round] {
      std::this_thread::sleep_for(5us * round);
      promise.set_value(round);
    });
    const auto first = leat::run([&] { return leat::timeout(100us, promise.wait()); });
    const int value = first.timed_out() ? leat::run([&] { return promise.wait(); }) : first.value();
    REQUIRE(value == round);
  }
}
