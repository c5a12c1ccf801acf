#include <deque>
#include <memory>

#include "support/tasks.hpp"

using namespace support;

namespace {

/// Its move throws when `fuse` has counted down to zero.
struct Brittle {
  Brittle(int given, int& shared_fuse) : value(given), fuse(shared_fuse) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  Brittle(Brittle&& other) : value(other.value), fuse(other.fuse) {
    if (--fuse == 0) throw std::runtime_error("moved");
    other.value = -1;
  }
  int value;
  int& fuse;
};

}  // namespace

TEST_CASE("a channel holds exactly its capacity, and a refused item is still the caller's") {
  for (const int capacity : {0, 1, 5, 100}) {
    leat::Channel<Token> channel(static_cast<std::size_t>(capacity));
    for (int number = 0; number < capacity; ++number) CHECK(channel.try_send(Token(number)));
    Token extra(7);
    CHECK_FALSE(channel.try_send(std::move(extra)));
    CHECK(extra.value == 7);
    for (int number = 0; number < capacity; ++number) CHECK(channel.try_receive()->value == number);
    CHECK_FALSE(channel.try_receive().has_value());
    channel.close();
    CHECK(error_of([&] { return channel.try_send(Token(1)); }) == leat::Errc::closed);
  }
}

SIMULATED_TEST("senders and receivers that wait are served in order") {
  leat::Channel<int> channel(0);
  const Ints numbers{1, 2, 3};
  const auto send = [&](const int& number) { return channel.send(number); };
  const auto receive = [&](int) -> leat::Task<int> {
    co_return (co_await channel.receive()).value();
  };
  const auto senders_first =
      co_await leat::when_all(leat::when_all(numbers, send), leat::when_all(numbers, receive));
  CHECK(std::get<1>(senders_first) == numbers);
  const auto receivers_first =
      co_await leat::when_all(leat::when_all(numbers, receive), leat::when_all(numbers, send));
  CHECK(std::get<0>(receivers_first) == numbers);
}

SIMULATED_TEST("a timed-out send leaves the item with the caller") {
  leat::Channel<Token> channel(0);
  Token token(7);
  const auto sent = co_await leat::timeout(1s, channel.send(std::move(token)));
  CHECK(sent.timed_out());
  CHECK(token.value == 7);
  CHECK_FALSE(channel.try_receive().has_value());
}

SIMULATED_TEST("closing keeps what is queued, and fails the senders, who keep their items") {
  leat::Channel<Token> channel(100);
  for (int number = 0; number < 100; ++number) co_await channel.send(Token(number));
  const auto send = [&]() -> leat::Task<> {
    Token token(7);
    const auto sent = co_await leat::attempt(channel.send(std::move(token)));
    CHECK(sent.error() == leat::Errc::closed);
    CHECK(token.value == 7);
  };
  co_await leat::when_all(send, send, send, [&] { channel.close(); });
  int expected = 0;
  while (const auto item = co_await channel.receive()) CHECK(item->value == expected++);
  CHECK(expected == 100);
}

SIMULATED_TEST("destroying a channel ends its waits") {
  auto channel = std::make_unique<leat::Channel<int>>(1);
  const auto both = co_await leat::when_all(channel->receive(), [&] { channel.reset(); });
  CHECK_FALSE(std::get<0>(both).has_value());
}

SIMULATED_TEST("a move that throws fails its send, and harms no other item") {
  for (int moves = 1; moves <= 20; ++moves) {
    int fuse = moves;
    leat::Channel<Brittle> channel(100);
    int failures = 0;
    for (int number = 0; number < 20;) {
      const auto sent = co_await leat::attempt(channel.send(Brittle(number, fuse)));
      ++(sent ? number : failures);
    }
    CHECK(failures == 1);
    for (int number = 0; number < 20; ++number) CHECK(channel.try_receive()->value == number);
  }
}

SIMULATED_TEST("a move that throws on the way out leaves the item in the channel") {
  int fuse = 2;
  leat::Channel<Brittle> channel(1);
  co_await channel.send(Brittle(7, fuse));
  const auto first = co_await leat::attempt(channel.receive());
  CHECK(first.message() == "moved");
  const auto second = co_await channel.receive();
  CHECK(second->value == 7);
}

TEST_CASE("a channel carries a container that only claims to be copyable") {
  using Batch = std::deque<std::unique_ptr<int>>;
  leat::Channel<Batch> channel(1);
  CHECK(channel.try_send(Batch(3)));
  CHECK(channel.try_receive()->size() == 3);
}

SIMULATED_TEST("a blocking call on a loop thread is an error, even if it would not wait") {
  leat::Channel<int> channel(1);
  CHECK(error_of([&] { channel.blocking_send(1); }) == leat::Errc::misuse);
  co_await channel.send(1);
  CHECK(error_of([&] { return channel.blocking_receive(); }) == leat::Errc::misuse);
}
