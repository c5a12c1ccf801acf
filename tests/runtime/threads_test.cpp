#include <atomic>
#include <memory>
#include <thread>

#include "support/loops.hpp"

using namespace support;

LOOPS_TEST(1, "threads ask an idle loop a million times, and it never stalls") {
  constexpr int threads = 8;
  constexpr int questions = 1'000'000;
  leat::Channel<leat::Channel<int>*> requests(threads);
  std::vector<std::jthread> askers;
  std::atomic<int> answered{0};
  for (int thread = 0; thread < threads; ++thread) {
    askers.emplace_back([&] {
      leat::Channel<int> answers(1);
      for (int question = 0; question < questions / threads; ++question) {
        requests.blocking_send(&answers);
        answered += answers.blocking_receive().value();
      }
    });
  }
  for (int question = 0; question < questions; ++question) {
    const auto answers = co_await requests.receive();
    co_await answers.value()->send(1);
  }
  askers.clear();
  CHECK(answered == questions);
}

LOOPS_TEST(1, "a wait that races a close resumes once, and may destroy the channel at once") {
  leat::Channel<leat::Channel<int>*> to_close(1);
  const std::jthread closer([&] {
    while (const auto channel = to_close.blocking_receive()) channel.value()->close();
  });
  int resumed = 0;
  for (int round = 0; round < 100'000; ++round) {
    const auto channel = std::make_unique<leat::Channel<int>>(0);
    co_await to_close.send(channel.get());
    const auto item = co_await channel->receive();
    if (!item) ++resumed;
  }
  to_close.close();
  CHECK(resumed == 100'000);
}

LOOPS_TEST(1, "a wait may be cancelled while another thread ends it and destroys the event") {
  std::atomic<leat::Event*> handed_over{nullptr};
  std::atomic<int> destroyed{0};
  constexpr int rounds = 5000;
  std::jthread destroyer([&] {
    while (destroyed < rounds) {
      const std::unique_ptr<leat::Event> event(handed_over.exchange(nullptr));
      if (!event) std::this_thread::yield();
      if (event) event->set(), ++destroyed;
    }
  });
  for (int round = 0; round < rounds; ++round) {
    auto* const event = new leat::Event;
    co_await leat::when_any(event->wait(), [&] {
      handed_over = event;
      for (int look = 0; look < round % 100 && handed_over != nullptr;) ++look;
    });
    while (handed_over != nullptr) std::this_thread::yield();
  }
  destroyer.join();
  CHECK(destroyed == rounds);
}

LOOPS_TEST(3, "a channel between loops and threads keeps each sender's order, under timeouts") {
  constexpr int each = 10'000;
  leat::Channel<std::pair<std::size_t, int>> channel(4);
  const auto from_loop = [&]() -> leat::Task<> {
    for (int number = 0; number < each;) {
      const auto sent = co_await leat::timeout(1us, channel.send({leat::loop_index(), number}));
      if (!sent.timed_out()) ++number;
    }
  };
  const auto from_thread = [&] {
    for (int number = 0; number < each; ++number) channel.blocking_send({3, number});
  };
  Ints next(4);
  const auto receive = [&]() -> leat::Task<> {
    for (int received = 0; received < 4 * each;) {
      const auto item = co_await leat::timeout(1us, channel.receive());
      if (item.timed_out()) continue;
      REQUIRE(item.value()->second == next.at(item.value()->first)++);
      ++received;
    }
  };
  co_await leat::when_all(leat::on_each_loop(from_loop), leat::blocking(from_thread), receive);
  CHECK(next == Ints(4, each));
}

LOOPS_TEST(3, "a mutex and a pool keep loops and threads apart") {
  constexpr int each = 3000;
  leat::Mutex mutex;
  int count = 0;
  leat::Pool<int> pool(Ints(1), leat::Interrupted::reuse);
  const auto on_loop = [&]() -> leat::Task<> {
    for (int round = 0; round < each; ++round) {
      const auto lease = co_await pool.acquire();
      const auto guard = co_await mutex.lock();
      const int before = count;
      co_await leat::yield();
      count = before + 1;
      ++*lease;
    }
  };
  const auto on_thread = [&] {
    for (int round = 0; round < each; std::this_thread::yield()) {
      if (const auto guard = mutex.try_lock()) ++count, ++round;
    }
  };
  co_await leat::when_all(leat::on_each_loop(on_loop), leat::blocking(on_thread));
  CHECK(count == 4 * each);
  CHECK(**pool.try_acquire() == 3 * each);
}

LOOPS_TEST(3, "loops take turns on a condition") {
  leat::Mutex mutex;
  leat::Condition condition;
  std::size_t turn = 0;
  co_await leat::on_each_loop([&]() -> leat::Task<> {
    for (int round = 0; round < 300; ++round) {
      auto guard = co_await mutex.lock();
      co_await condition.wait(guard, [&] { return turn % 3 == leat::loop_index(); });
      ++turn;
      condition.notify_all();
    }
  });
  CHECK(turn == 900);
}

LOOPS_TEST(2, "a thread can set an event, release a permit and keep a promise") {
  for (int round = 0; round < 300; ++round) {
    leat::Event event;
    leat::Semaphore semaphore(0);
    const leat::Promise<int> promise;
    const std::jthread thread([&, promise] {
      event.set();
      semaphore.release();
      promise.set_value(round);
    });
    const auto all = co_await leat::when_all(leat::on_loop(1, [&] { return event.wait(); }),
                                             semaphore.acquire(), promise.wait());
    CHECK(std::get<2>(all) == round);
  }
}

LOOPS_TEST(2, "loops share a ticker and a rate limiter, and neither runs fast") {
  const Stopwatch watch;
  leat::Ticker ticker(1ms);
  co_await leat::on_each_loop([&]() -> leat::Task<> {
    for (int tick = 0; tick < 10; ++tick) co_await ticker.tick();
  });
  CHECK(watch.elapsed() >= 20ms);
  leat::RateLimiter limiter(1000, 2);
  co_await leat::on_each_loop([&]() -> leat::Task<> {
    for (int token = 0; token < 11; ++token) co_await limiter.acquire();
  });
  CHECK(watch.elapsed() >= 40ms);
}
