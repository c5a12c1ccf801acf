// The steps that pass items: through channels, threads and a promise.

#include <array>
#include <map>

#include "steps.hpp"

namespace simulation {
namespace {

std::size_t any_channel(Place& here) {
  return here.dice.below(here.world->channels.size());
}

/// Gives false if the send failed.
template <class Send>
leat::Task<bool> make_offer(Place& here, std::size_t index, Offer& offer, Send send) {
  const auto sent =
      co_await leat::attempt(await_somehow<Done>(here, {Want::Kind::room, index}, std::move(send)));
  offer.accepted = sent && sent->has_value();
  if (sent) co_return true;
  expect(sent.error() == leat::Errc::closed && here.world->channels[index].closed(),
         "a send failed for no reason");
  co_return false;
}

leat::Task<> send_from_thread(Place& here) {
  const std::size_t index = any_channel(here);
  Offer offer;
  const auto send = [&] { here.world->channels[index].blocking_send(std::move(offer.ticket)); };
  co_await make_offer(here, index, offer, leat::blocking(send));
}

leat::Task<> receive_on_thread(Place& here) {
  const std::size_t index = any_channel(here);
  const auto receive = [&] { return here.world->channels[index].blocking_receive(); };
  auto got = co_await await_somehow<std::optional<Ticket>>(here, {Want::Kind::item, index},
                                                           leat::blocking(receive));
  if (got && *got) (*got)->hand_in();
}

leat::Task<> compute_on_thread(Place& here) {
  const auto compute = [fails = here.dice.one_in(4)] {
    if (fails) throw Planned();
    return Ticket();
  };
  std::optional<Ticket> ticket =
      co_await await_somehow<Ticket>(here, {Want::Kind::time}, leat::blocking(compute));
  if (ticket) ticket->hand_in();
}

}  // namespace

leat::Task<> send_items(Place& here) {
  const std::size_t index = any_channel(here);
  leat::Channel<Ticket>& channel = here.world->channels[index];
  const int stream = here.world->streams.add(1);
  const int count = here.dice.pick({1, 2, 5});
  for (int number = 0; number < count; ++number) {
    Offer offer(stream, number);
    if (channel.closed()) {
      const leat::Result<> sent = co_await leat::attempt(channel.send(std::move(offer.ticket)));
      expect(sent.error() == leat::Errc::closed, "a closed channel took an item");
      break;
    }
    const bool open =
        co_await make_offer(here, index, offer, channel.send(std::move(offer.ticket)));
    if (!open) break;
    here.perhaps_throw();
  }
}

leat::Task<> receive_items(Place& here) {
  const std::size_t index = any_channel(here);
  leat::Channel<Ticket>& channel = here.world->channels[index];
  std::map<int, int> last_numbers;
  for (int left = here.dice.pick({1, 2, 5}); left > 0; --left) {
    auto got = co_await await_somehow<std::optional<Ticket>>(here, {Want::Kind::item, index},
                                                             channel.receive());
    if (!got) continue;
    if (!got->has_value()) {
      expect(channel.closed() && channel.size() == 0, "a channel ended before it was drained");
      break;
    }
    Ticket& ticket = **got;
    ticket.hand_in();
    expect(std::exchange(last_numbers[ticket.stream], ticket.number) <= ticket.number,
           "one sender's items arrived out of order");
    here.perhaps_throw();
  }
}

leat::Task<> select_channel(Place& here) {
  World& world = *here.world;
  const std::size_t first = any_channel(here);
  const std::size_t second = (first + 1) % world.channels.size();
  const std::size_t third = (first + 2) % world.channels.size();
  const std::array<Waiting, 3> waits{Waiting(world, *here.frame, {Want::Kind::item, first}),
                                     Waiting(world, *here.frame, {Want::Kind::room, second}),
                                     Waiting(world, *here.frame, {Want::Kind::item, third})};
  Offer offer;
  // A race that fails destroys its results, so the send must not fail it.
  auto [one, sent, other] =
      co_await leat::when_any(world.channels[first].receive(),
                              leat::attempt(world.channels[second].send(std::move(offer.ticket))),
                              world.channels[third].receive());
  offer.accepted = sent && *sent;
  if (one && *one) (*one)->hand_in();
  if (other && *other) (*other)->hand_in();
}

leat::Task<> poll_channel(Place& here) {
  leat::Channel<Ticket>& channel = here.world->channels[any_channel(here)];
  if (here.dice.one_in(10)) {
    channel.close();
  } else if (here.dice.one_in(2)) {
    if (std::optional<Ticket> ticket = channel.try_receive()) ticket->hand_in();
  } else {
    Offer offer;
    try {
      offer.accepted = channel.try_send(std::move(offer.ticket));
    } catch (const std::system_error&) {
      expect(channel.closed(), "a send failed for no reason");
    }
  }
  co_return;
}

leat::Task<> use_thread(Place& here) {
  return here.dice.pick({compute_on_thread, send_from_thread, receive_on_thread})(here);
}

leat::Task<> use_promise(Place& here) {
  World& world = *here.world;
  if (here.dice.one_in(3)) {
    Offer offer;
    offer.accepted = world.promise.set_value(std::move(offer.ticket));
    if (offer.accepted) world.promises_set.add(1);
    co_return;
  }
  auto got = co_await await_somehow<leat::Result<Ticket>>(here, {Want::Kind::promise},
                                                          leat::attempt(world.promise.wait()));
  if (!got) co_return;
  if (*got) {
    (*got)->hand_in();
    world.promises_delivered.add(1);
  } else {
    expect(got->error() == leat::Errc::misuse, "a promise failed, and not for a second wait");
  }
}

}  // namespace simulation
