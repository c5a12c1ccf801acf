#include "world.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace simulation {
namespace {

constexpr std::size_t roomy = 16;

leat::Channel<Ticket> random_channel(Dice& dice) {
  return leat::Channel<Ticket>(dice.pick<std::size_t>({0, 0, 1, 1, 2, 5, roomy}));
}

/// A roomy channel that another thread has used heavily takes other paths from then on, which a
/// program on one loop would never reach. It is left empty, or nearly full.
void wear_in(leat::Channel<Ticket>& channel, Dice& dice) {
  const auto send = [&] { expect(channel.try_send(Ticket()), "a channel with room is full"); };
  const std::jthread thread([&] {
    for (std::size_t left = 300 + dice.below(roomy); left > 0; --left) {
      send();
      channel.try_receive().value().hand_in();
    }
    for (auto left = dice.pick<std::size_t>({0, roomy - 3, roomy}); left > 0; --left) send();
  });
}

}  // namespace

World::World(Dice& dice, leat::Duration its_tick, bool on_virtual_time)
    : tick(its_tick),
      channels{random_channel(dice), random_channel(dice), random_channel(dice)},
      pool(pool_size, [this] { return make_tool(); }),
      simulated_(on_virtual_time),
      tool_seed_(dice.roll()) {
  always_set.set();
  if (channels[0].capacity() == roomy && dice.one_in(2)) wear_in(channels[0], dice);
}

leat::Task<World::Tool> World::make_tool() {
  const Share making(tools_in_making);
  Dice dice(tool_seed_ + static_cast<std::uint64_t>(tools_begun_.add(1)));
  if (dice.one_in(2)) co_await leat::sleep(tick * dice.pick({0, 1, 2}));
  if (closing.get() == 0 && dice.one_in(8)) throw Planned();
  co_return Tool{};
}

leat::Task<> World::watch(std::size_t ticks) {
  // Virtual time moves only when every task waits, so at a time that no other timer has, all is
  // at rest.
  constexpr std::chrono::nanoseconds off_beat{7};
  co_await leat::sleep(off_beat);
  for (; ticks > 0; --ticks) {
    inspect();
    co_await leat::sleep(tick);
  }
  co_await end_waits();
  co_await leat::sleep(tick + off_beat);
  inspect();
  co_await leat::sleep(simulated_ ? std::chrono::hours(1) : std::chrono::seconds(30));
  expect(false, "the program hangs");
}

leat::Task<> World::end_waits() {
  closing.add(1);
  for (leat::Channel<Ticket>& channel : channels) channel.close();
  news.close();
  event.set();
  {
    Offer offer;
    offer.accepted = promise.set_value(std::move(offer.ticket));
    if (offer.accepted) promises_set.add(1);
  }
  const auto guard = co_await stock_mutex.lock();
  restocked.notify_all();
}

void World::inspect() const {
  if (!simulated_) return;
  for (const Waiting* waiting : waits_) {
    expect(leat::now() < waiting->deadline, "a wait outlasts its time");
    expect(waiting->shielded || !waiting->frame.is_stopping(), "a cancelled task still waits");
    expect(has_reason(*waiting), "a task waits for what is there");
  }
  for (const leat::Channel<Ticket>& channel : channels) {
    expect(channel.size() <= channel.capacity(), "a channel is over its capacity");
  }
  expect(static_cast<int>(semaphore.available()) + permits_held.get() == permits,
         "permits were lost or made up");
}

bool World::has_reason(const Waiting& waiting) const {
  using Kind = Want::Kind;
  const std::size_t number = waiting.want.number;
  const auto someone_wants = [&](Kind kind, auto matches) {
    return std::any_of(waits_.begin(), waits_.end(), [&](const Waiting* other) {
      return other->want.kind == kind && matches(other->want.number);
    });
  };
  switch (waiting.want.kind) {
    case Kind::time:
      return true;
    case Kind::item:
      return !channels[number].closed() && channels[number].size() == 0 &&
             !someone_wants(Kind::room, [&](std::size_t channel) { return channel == number; });
    case Kind::room:
      return !channels[number].closed() && channels[number].size() == channels[number].capacity();
    case Kind::event:
      return !event.is_set();
    case Kind::promise:
      return promises_set.get() == 0;
    case Kind::mutex:
      return mutex_held;
    case Kind::permits:
      // It may be queued behind one that needs more.
      return someone_wants(Kind::permits,
                           [&](std::size_t count) { return count > semaphore.available(); });
    case Kind::tool: {
      const auto askers = std::count_if(waits_.begin(), waits_.end(), [](const Waiting* other) {
        return other->want.kind == Kind::tool;
      });
      return askers == tools_in_making.get() ||
             tools_lent.get() + tools_in_making.get() == pool_size;
    }
    case Kind::stock:
      return stock == 0 && closing.get() == 0;
    case Kind::reading:
      return being_written || someone_wants(Kind::writing, [](std::size_t) { return true; });
    case Kind::writing:
      return being_written || readers.get() > 0;
    case Kind::news:
      return !news.closed() && std::cmp_equal(number, news_sent.get());
  }
  return false;
}

leat::Task<> World::audit() {
  co_await end_waits();
  for (leat::Channel<Ticket>& channel : channels) {
    while (std::optional<Ticket> ticket = channel.try_receive()) ticket->hand_in();
  }
  expect(promises_set.get() == 1 && promises_delivered.get() <= 1, "a promise had two results");
  if (promises_delivered.get() == 0) (co_await promise.wait()).hand_in();

  expect(mutex.try_lock().has_value(), "the mutex is still locked");
  expect(shared_mutex.try_lock().has_value(), "the shared mutex is still locked");
  expect(news.subscribers() == 0, "a subscriber is left");
  expect(semaphore.available() == permits, "permits were lost or made up");
  std::vector<leat::Pool<Tool>::Lease> leases;
  for (int count = 0; count < pool_size; ++count) leases.push_back(co_await pool.acquire());
  expect(!pool.try_acquire(), "the pool has grown");
}

}  // namespace simulation
