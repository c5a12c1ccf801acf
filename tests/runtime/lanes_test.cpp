// A channel that several threads use heavily moves its items through lanes. It must not show.

#include <array>
#include <deque>
#include <memory>
#include <random>
#include <utility>

#include "support/loops.hpp"

using namespace support;

TEST_CASE("a channel that threads share keeps its order, size and exact capacity") {
  for (const std::size_t capacity : {16U, 100U, 1024U, 4000U}) {
    const auto alive = std::make_shared<int>();
    {
      // No loop runs here, so the channel is shared from the start.
      leat::Channel<std::pair<int, std::shared_ptr<int>>> channel(capacity);
      std::deque<int> expected;
      std::mt19937 random(static_cast<unsigned>(capacity));
      int next = 0;
      bool alike = true;
      for (int burst = 0; burst < 60; ++burst) {
        for (auto left = random() % (2 * capacity); left > 0; --left, ++next) {
          const bool accepted = channel.try_send({next, alive});
          alike &= accepted == (expected.size() < capacity);
          if (accepted) expected.push_back(next);
        }
        if (burst % 3 == 0) alike &= channel.size() == expected.size();
        for (auto left = random() % (2 * capacity); left > 0 && burst < 59; --left) {
          const auto item = channel.try_receive();
          alike &= item ? !expected.empty() && item->first == expected.front() : expected.empty();
          if (!expected.empty()) expected.pop_front();
        }
      }
      CHECK(alike);
      CHECK(alive.use_count() == static_cast<long>(expected.size()) + 1);
    }
    CHECK(alive.use_count() == 1);
  }
}

TEST_CASE("closing a channel that threads share refuses the next item, and keeps the others") {
  leat::Channel<int> channel(1024);
  for (int item = 0; item < 500; ++item) CHECK(channel.try_send(item));
  channel.close();
  CHECK_THROWS_AS((void)channel.try_send(500), std::system_error);
  for (int item = 0; item < 500; ++item) CHECK(channel.try_receive() == item);
  CHECK(!channel.blocking_receive());
}

LOOPS_TEST(3, "items stream between loops once each, and each sender's in order") {
  constexpr int senders = 3;
  constexpr int items = 30'000;
  leat::Channel<std::pair<int, int>> channel(64);
  const auto send = [&](std::size_t loop) {
    return leat::on_loop(loop, [&, loop]() -> leat::Task<> {
      for (int item = 0; item < items; ++item) {
        co_await channel.send({static_cast<int>(loop), item});
      }
    });
  };
  const auto send_all = [&]() -> leat::Task<> {
    co_await leat::when_all(send(0), send(1), send(2));
    channel.close();
  };
  const auto receive = [&]() -> leat::Task<long> {
    std::array<int, senders> last{-1, -1, -1};
    long sum = 0;
    while (const auto received = co_await channel.receive()) {
      const auto [sender, item] = *received;
      if (std::exchange(last.at(static_cast<std::size_t>(sender)), item) >= item) co_return -1;
      sum += item + 1;
    }
    co_return sum;
  };
  const auto [sent, first, second] =
      co_await leat::when_all(send_all(), leat::on_loop(1, receive), leat::on_loop(2, receive));
  CHECK(first + second == long{senders} * items * (items + 1) / 2);
}
