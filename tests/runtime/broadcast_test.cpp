#include <memory>
#include <thread>

#include "support/loops.hpp"

using namespace support;

namespace {

using IntSubscriber = leat::Broadcast<int>::Subscriber;

/// The items up to the end, with minus the count in the place of those that were missed.
leat::Task<Ints> follow(IntSubscriber subscriber) {
  Ints got;
  while (true) {
    try {
      const std::optional<int> item = co_await subscriber.receive();
      if (!item) co_return got;
      got.push_back(*item);
    } catch (const leat::Lagged& lag) {
      got.push_back(-static_cast<int>(lag.missed()));
    }
  }
}

}  // namespace

SIMULATED_TEST("each subscriber gets every item that is sent after it has subscribed") {
  leat::Broadcast<int> news(4);
  CHECK(news.send(0) == 0);
  auto late = std::optional<IntSubscriber>();
  const auto both = co_await leat::when_all(follow(news.subscribe()), [&] {
    CHECK(news.send(1) == 1);
    late = news.subscribe();
    CHECK(news.send(2) == 2);
    news.send(3);
    news.close();
  });
  CHECK(std::get<0>(both) == Ints{1, 2, 3});
  const Ints got_late = co_await follow(std::move(*late));
  CHECK(got_late == Ints{2, 3});
  CHECK(news.subscribers() == 0);
  CHECK(error_of([&] { return news.send(4); }) == leat::Errc::closed);
  CHECK(error_of([&] { return late->try_receive(); }) == leat::Errc::closed);
}

SIMULATED_TEST("a subscriber that falls behind is told once, with the count, and harms no other") {
  leat::Broadcast<int> news(2);
  IntSubscriber slow = news.subscribe();
  IntSubscriber quick = news.subscribe();
  for (int n = 1; n <= 7; ++n) {
    news.send(n);
    CHECK(quick.try_receive() == n);
  }
  CHECK_FALSE(quick.try_receive());
  news.close();
  const Ints got = co_await follow(std::move(slow));
  CHECK(got == Ints{-5, 6, 7});
}

SIMULATED_TEST("with no capacity, only a subscriber that waits gets the item") {
  leat::Broadcast<int> news(0);
  IntSubscriber waiting = news.subscribe();
  IntSubscriber busy = news.subscribe();
  const auto both = co_await leat::when_all(waiting.receive(), [&] { news.send(1); });
  CHECK(std::get<0>(both) == 1);
  const auto missed = co_await leat::attempt(busy.receive());
  CHECK(missed.error() == leat::Errc::lagged);
  CHECK_FALSE(busy.try_receive());
}

SIMULATED_TEST("a cancelled receive from a broadcast loses nothing") {
  leat::Broadcast<int> news(1);
  IntSubscriber subscriber = news.subscribe();
  const auto silence = co_await leat::timeout(1s, subscriber.receive());
  CHECK(silence.timed_out());
  const auto race = co_await leat::when_any(subscriber.receive(), [&] { news.send(1); });
  CHECK(std::get<0>(race).value() == 1);
  CHECK_FALSE(subscriber.try_receive());
}

SIMULATED_TEST("a broadcast and a subscriber may each be destroyed first, even during a wait") {
  auto news = std::make_unique<leat::Broadcast<int>>(1);
  std::optional<IntSubscriber> leaving = news->subscribe();
  const auto left = co_await leat::when_all(leaving->receive(), [&] { leaving.reset(); });
  CHECK_FALSE(std::get<0>(left));
  const auto outlived = co_await leat::when_all(follow(news->subscribe()), [&] {
    news->send(1);
    news->send(2);
    news.reset();
  });
  CHECK(std::get<0>(outlived) == Ints{1, 2});
}

TEST_CASE("a broadcast keeps an item only while a subscriber has still to get it") {
  leat::Broadcast<std::shared_ptr<int>> news(2);
  int alive = 0;
  const auto send = [&] {
    ++alive;
    // The destructor of an item may use the broadcast.
    news.send(std::shared_ptr<int>(nullptr, [&](int*) { alive -= news.closed() ? 0 : 1; }));
  };
  send();
  CHECK(alive == 0);
  auto first = news.subscribe();
  std::optional second(news.subscribe());
  send();
  CHECK(first.try_receive().has_value());
  CHECK(alive == 1);
  CHECK(second->try_receive().has_value());
  CHECK(alive == 0);
  for (int n = 0; n < 3; ++n) {
    send();
    CHECK(first.try_receive().has_value());
  }
  CHECK(alive == 2);
  second.reset();
  CHECK(alive == 0);
}

TEST_CASE("items that are sent while a subscriber is leaving reach the others") {
  leat::Broadcast<std::shared_ptr<int>> news(8);
  std::optional leaving(news.subscribe());
  auto staying = news.subscribe();
  Ints got;
  const auto send_and_receive = [&](std::shared_ptr<int> item) {
    news.send(std::move(item));
    got.push_back(*staying.try_receive().value());
  };
  int first = 1;
  send_and_receive({&first, [&](int*) { send_and_receive(std::make_shared<int>(3)); }});
  const auto second = std::make_shared<int>(2);
  send_and_receive(second);
  leaving.reset();
  send_and_receive(std::make_shared<int>(4));
  CHECK(got == Ints{1, 2, 3, 4});
  CHECK(second.use_count() == 1);
}

LOOPS_TEST(2, "on other loops and threads, every item is received in order or counted as missed") {
  constexpr int count = 20'000;
  leat::Broadcast<int> news(16);
  IntSubscriber on_thread = news.subscribe();
  const auto send_all = [&] {
    for (int n = 0; n < count; ++n) news.send(n);
    news.close();
  };
  const auto last_on_thread = [&] {
    int last = -1;
    while (error_of([&] {
      while (const std::optional<int> item = on_thread.blocking_receive()) last = *item;
    })) {
    }
    return last;
  };
  const auto results =
      co_await leat::when_all(follow(news.subscribe()), leat::on_loop(1, follow, news.subscribe()),
                              leat::blocking(last_on_thread), leat::blocking(send_all));
  for (const Ints& got : {std::get<0>(results), std::get<1>(results)}) {
    int next = 0;
    for (const int entry : got) {
      if (entry >= 0) REQUIRE(entry == next);
      next += entry >= 0 ? 1 : -entry;
    }
    CHECK(next == count);
  }
  CHECK(std::get<2>(results) == count - 1);
}
