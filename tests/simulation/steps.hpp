#pragma once

// A program is never written down. Each task has dice of its own, rolls for its next step and takes
// it, and some steps start further tasks. So a seed decides the whole program.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "world.hpp"

namespace simulation {

/// Locks nest only in this order, so that no program deadlocks by its own fault.
enum class Rank { mutex, shared_mutex, semaphore, pool, none };

/// The innermost scope around a step.
struct Enclosing {
  leat::Scope* scope;
  Frame* frame;
  Rank first_free;
};

/// Where in the program a step is.
struct Place {
  /// The place of a block under this step.
  Place inner() {
    Place place = *this;
    place.dice = Dice(dice.roll());
    ++place.depth;
    return place;
  }

  leat::Duration ticks(std::size_t bound) {
    return world->tick * static_cast<int>(dice.below(bound));
  }

  void perhaps_throw() {
    if (dice.one_in(odds_of_throw)) throw Planned();
  }

  World* world;
  Frame* frame;
  Dice dice;
  std::size_t odds_of_throw;
  int depth = 0;
  Rank first_free = Rank::mutex;
  const Enclosing* enclosing = nullptr;
  /// The task-local value that is due here, or zero for none.
  int label = 0;
  Counted counted{};
};

/// Runs the program of `seed`, and checks it. Every delay is a few of `tick`.
leat::Task<> run_program(std::uint64_t seed, leat::Duration tick, bool on_virtual_time);

/// A few steps, one after another.
leat::Task<> run_block(Place place);

/// Spawns a block into the enclosing scope.
void spawn_block(Place& here);
void check_label(const Place& place);

// The steps that control.cpp chooses from, beside its own.
leat::Task<> send_items(Place& here);
leat::Task<> receive_items(Place& here);
leat::Task<> select_channel(Place& here);
leat::Task<> poll_channel(Place& here);
leat::Task<> use_thread(Place& here);
leat::Task<> use_event(Place& here);
leat::Task<> use_promise(Place& here);
leat::Task<> hold_mutex(Place& here);
leat::Task<> hold_shared_mutex(Place& here);
leat::Task<> use_broadcast(Place& here);
leat::Task<> retry_failures(Place& here);
leat::Task<> ask_to_stop(Place& here);
leat::Task<> hold_permits(Place& here);
leat::Task<> hold_tool(Place& here);
leat::Task<> add_stock(Place& here);
leat::Task<> take_stock(Place& here);
leat::Task<> bind_label(Place& here);
leat::Task<> lend_to_scope(Place& here);
leat::Task<> read_generator(Place& here);
leat::Task<> run_graph(Place& here);

/// The `T` of an operation that gives nothing.
using Done = std::monostate;

/// Awaits `operation` as it is, under a timeout, in a race or under a shield.
/// Empty if it was given up.
template <class T, class Operation>
leat::Task<std::optional<T>> await_somehow(Place& here, Want want, Operation operation) {
  constexpr bool is_void = std::is_same_v<T, Done>;
  Waiting waiting(*here.world, *here.frame, want);
  if (here.dice.one_in(2)) {
    if constexpr (is_void) {
      co_await std::move(operation);
      co_return Done();
    } else {
      co_return co_await std::move(operation);
    }
  }

  const leat::Duration limit = here.ticks(4);
  waiting.deadline = leat::now() + limit;
  if (here.dice.one_in(2)) {
    leat::Timed timed = co_await leat::timeout(limit, std::move(operation));
    if (timed.timed_out()) co_return std::nullopt;
    if constexpr (is_void) {
      co_return Done();
    } else {
      co_return std::move(timed).value();
    }
  }

  auto race = leat::when_any(std::move(operation), leat::sleep(limit));
  waiting.shielded = here.dice.one_in(4);
  if (waiting.shielded) co_return std::get<0>(co_await leat::shield(std::move(race)));
  co_return std::get<0>(co_await std::move(race));
}

}  // namespace simulation
