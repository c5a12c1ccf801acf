// The steps that give a program its shape, and the choice of the next step.

#include <array>
#include <vector>

#include "steps.hpp"

namespace simulation {
namespace {

leat::Task<> doze(Place& here) {
  Waiting waiting(*here.world, *here.frame, {Want::Kind::time});
  const leat::Duration delay = here.ticks(4);
  waiting.deadline = leat::now() + delay;
  co_await leat::sleep(delay);
  expect(leat::now() >= waiting.deadline, "a sleep was early");
}

/// Moves a task against those that wake at the same instant.
leat::Task<> take_turns(Place& here) {
  for (std::size_t left = 1 + here.dice.below(4); left > 0; --left) co_await leat::yield();
}

/// A task yields after 256 operations. This has that fall on one of the next few.
leat::Task<> spend_budget(Place& here) {
  co_await leat::yield();
  for (std::size_t left = 245 + here.dice.below(12); left > 0; --left) {
    co_await here.world->always_set.wait();
  }
}

leat::Task<> open_scope(Place& here) {
  Enclosing enclosing{nullptr, here.frame, here.first_free};
  co_await leat::with_scope([&](leat::Scope& scope) {
    enclosing.scope = &scope;
    here.enclosing = &enclosing;
    for (std::size_t left = here.dice.below(4); left > 0; --left) spawn_block(here);
    return run_block(here.inner());
  });
}

leat::Task<> spawn_late(Place& here) {
  if (here.enclosing != nullptr) spawn_block(here);
  co_return;
}

leat::Task<> cancel_scope(Place& here) {
  if (here.enclosing == nullptr) co_return;
  here.enclosing->frame->cancel();
  here.enclosing->scope->cancel();
}

leat::Task<> limit_time(Place& here) {
  const leat::Duration limit = here.ticks(6);
  here.frame->deadline = leat::now() + limit;
  bool timed_out = false;
  if (here.dice.one_in(3)) {
    leat::Deadline deadline(here.frame->deadline);
    timed_out = (co_await leat::timeout(deadline, run_block(here.inner()))).timed_out();
  } else {
    timed_out = (co_await leat::timeout(limit, run_block(here.inner()))).timed_out();
  }
  expect(here.frame->finishers.get() == (timed_out ? 0 : 1), "a timeout lost a result");
  expect(!timed_out || leat::now() >= here.frame->deadline, "a timeout was early");
}

leat::Task<> race_two(Place& here) {
  here.frame->is_race = true;
  const Place first = here.inner();
  const auto [one, other] = co_await leat::when_any(run_block(first), run_block(here.inner()));
  const int results = (one ? 1 : 0) + (other ? 1 : 0);
  expect(results > 0 && results == here.frame->finishers.get(), "a race lost a result");
}

leat::Task<> join_two(Place& here) {
  const Place first = here.inner();
  co_await leat::when_all(run_block(first), run_block(here.inner()));
  expect(here.frame->finishers.get() == 2, "when_all returned without a result");
}

leat::Task<> join_range(Place& here) {
  std::vector<Place> places;
  for (std::size_t left = here.dice.below(4); left > 0; --left) places.push_back(here.inner());
  co_await leat::when_all(places, run_block);
  expect(here.frame->finishers.get() == std::ssize(places), "when_all returned without a result");
}

leat::Task<> visit_loop(Place& here) {
  const std::size_t home = leat::loop_index();
  const std::size_t index = here.dice.below(leat::loop_count());
  co_await leat::on_loop(index, run_block, here.inner());
  expect(here.frame->finishers.get() == 1, "on_loop returned without a result");
  expect(leat::loop_index() == home, "a task changed loops");
}

leat::Task<> raise_shield(Place& here) {
  here.frame->is_shield = true;
  co_await leat::shield(run_block(here.inner()));
}

leat::Task<> clean_up_after(Place& here) {
  struct Duty {
    ~Duty() { expect(!begun || cleanups == 1, "a clean-up did not run once"); }
    bool begun = false;
    int cleanups = 0;
  } duty;
  const auto body = [&] {
    duty.begun = true;
    return run_block(here.inner());
  };
  const auto clean_up = [&]() -> leat::Task<> {
    ++duty.cleanups;
    Frame shield(here.frame);
    shield.is_shield = true;
    Place place = here.inner();
    place.frame = &shield;
    co_await run_block(place);
  };
  co_await leat::finally(body, clean_up);
}

leat::Task<> catch_failure(Place& here) {
  const leat::Result<> result = co_await leat::attempt(run_block(here.inner()));
  expect(here.frame->failures.take() == (result ? 0 : 1), "attempt's result is not the task's");
  expect(result || result.error() == leat::Errc::exception, "an error came that was not planned");
}

using Step = leat::Task<> (*)(Place&);

// A step that is listed twice is twice as likely.
constexpr std::array<Step, 20> plain_steps{
    doze,           doze,         take_turns,    take_turns,    send_items,
    send_items,     send_items,   receive_items, receive_items, receive_items,
    select_channel, poll_channel, use_event,     use_event,     use_promise,
    add_stock,      add_stock,    take_stock,    take_stock,    cancel_scope,
};
constexpr std::array<Step, 20> nesting_steps{
    open_scope,   open_scope,     spawn_late,    limit_time,    limit_time,
    race_two,     race_two,       join_two,      join_range,    visit_loop,
    raise_shield, clean_up_after, catch_failure, hold_mutex,    hold_permits,
    hold_permits, hold_tool,      bind_label,    lend_to_scope, read_generator,
};

Step choose_step(Place& place) {
  // These three cost the most, so they are rare.
  if (place.dice.one_in(200)) return run_graph;
  if (place.dice.one_in(60)) return use_thread;
  if (place.dice.one_in(40)) return spend_budget;
  if (place.dice.one_in(25)) return use_broadcast;
  if (place.dice.one_in(50)) return retry_failures;
  if (place.dice.one_in(100)) return ask_to_stop;

  // Ever less likely, and never past this depth.
  constexpr int deepest = 8;
  const bool nests = static_cast<int>(place.dice.below(deepest + 3)) < deepest - place.depth;
  if (nests && place.dice.one_in(10)) return hold_shared_mutex;
  if (nests) return nesting_steps[place.dice.below(nesting_steps.size())];
  return plain_steps[place.dice.below(plain_steps.size())];
}

leat::Task<> run_step(Step step, Place here) {
  Frame frame(here.frame);
  here.frame = &frame;
  co_await step(here);
}

}  // namespace

void spawn_block(Place& here) {
  Place place = here.inner();
  place.frame = here.enclosing->frame;
  place.first_free = here.enclosing->first_free;
  leat::Scope& scope = *here.enclosing->scope;
  if (here.dice.one_in(2)) {
    scope.spawn(run_block, place);
  } else if (here.dice.one_in(2)) {
    scope.spawn_anywhere(run_block, place);
  } else {
    scope.spawn_on(here.dice.below(leat::loop_count()), run_block, place);
  }
}

leat::Task<> run_block(Place place) {
  Frame frame(place.frame);
  place.frame = &frame;
  for (std::size_t left = 1 + place.dice.below(3); left > 0; --left) {
    check_label(place);
    const Step step = choose_step(place);
    Place here = place;
    here.dice = Dice(place.dice.roll());
    co_await run_step(step, here);
    place.perhaps_throw();
  }
}

leat::Task<> run_program(std::uint64_t seed, leat::Duration tick, bool on_virtual_time) {
  Dice dice(seed);
  World world(dice, tick, on_virtual_time);
  Frame root(nullptr);
  Place place{&world, &root, Dice(dice.roll()), dice.pick<std::size_t>({20, 100, SIZE_MAX})};

  std::vector<Place> places;
  for (std::size_t left = 2 + dice.below(4); left > 0; --left) places.push_back(place.inner());
  const auto run_alone = [](const Place& here) { return run_step(catch_failure, here); };
  co_await leat::when_any(leat::when_all(places, run_alone), world.watch(dice.below(30)));
  co_await world.audit();
}

}  // namespace simulation
