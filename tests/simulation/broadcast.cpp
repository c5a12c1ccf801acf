// The steps that send and follow news, of which each item has the next number.

#include "steps.hpp"

namespace simulation {
namespace {

leat::Task<> send_news(Place& here) {
  World& world = *here.world;
  for (int left = here.dice.pick({1, 2, 5}); left > 0; --left) {
    if (here.dice.one_in(2)) co_await leat::yield();
    const std::lock_guard guard(world.news_mutex);
    try {
      world.news.send({world.news_sent.get()});
      world.news_sent.add(1);
    } catch (const std::system_error&) {
      expect(world.news.closed(), "a broadcast failed for no reason");
    }
  }
}

leat::Task<> follow_news(Place& here) {
  World& world = *here.world;
  std::unique_lock guard(world.news_mutex);
  auto subscriber = world.news.subscribe();
  int next = world.news_sent.get();
  guard.unlock();

  for (int left = here.dice.pick({1, 3, 6}); left > 0; --left) {
    if (here.dice.one_in(3)) co_await leat::sleep(here.ticks(3));
    try {
      const Want want{Want::Kind::news, static_cast<std::size_t>(next)};
      const auto got =
          co_await await_somehow<std::optional<World::News>>(here, want, subscriber.receive());
      if (!got) continue;
      if (!got->has_value()) {
        const std::lock_guard ended(world.news_mutex);
        expect(world.news.closed() && next == world.news_sent.get(), "a broadcast ended early");
        break;
      }
      expect((*got)->number == next++, "news was lost, repeated or out of order");
    } catch (const leat::Lagged& lag) {
      next += static_cast<int>(lag.missed());
    }
  }
}

leat::Task<> send_and_follow_news(Place& here) {
  Place sender = here.inner();
  co_await leat::when_all(follow_news(here), send_news(sender));
}

}  // namespace

leat::Task<> use_broadcast(Place& here) {
  return here.dice.pick({send_news, follow_news, send_and_follow_news})(here);
}

}  // namespace simulation
