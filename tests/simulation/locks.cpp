// The steps that hold something, or wait for a signal.

#include "steps.hpp"

namespace simulation {
namespace {

/// What a task does while it holds a lock. It takes only locks from `first_free` on.
leat::Task<> while_holding(Place& here, Rank first_free) {
  here.perhaps_throw();
  Place place = here.inner();
  place.first_free = first_free;
  return run_block(place);
}

/// Keeps a flag set that nobody else may have set.
class Claim {
 public:
  Claim(bool& flag, const char* problem) : flag_(flag) {
    expect(!std::exchange(flag, true), problem);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace

leat::Task<> hold_mutex(Place& here) {
  if (here.first_free > Rank::mutex) co_return;
  World& world = *here.world;
  std::optional<leat::Mutex::Guard> guard;
  if (here.dice.one_in(5)) {
    guard = world.mutex.try_lock();
  } else {
    guard =
        co_await await_somehow<leat::Mutex::Guard>(here, {Want::Kind::mutex}, world.mutex.lock());
  }
  if (!guard) co_return;
  const Claim claim(world.mutex_held, "two tasks hold the mutex");
  co_await while_holding(here, Rank::shared_mutex);
}

leat::Task<> hold_shared_mutex(Place& here) {
  using Guard = leat::SharedMutex::Guard;
  if (here.first_free > Rank::shared_mutex) co_return;
  World& world = *here.world;
  leat::SharedMutex& mutex = world.shared_mutex;
  const bool writes = here.dice.one_in(3);
  std::optional<Guard> guard;
  if (here.dice.one_in(5)) {
    guard = writes ? mutex.try_lock() : mutex.try_lock_shared();
  } else if (writes) {
    guard = co_await await_somehow<Guard>(here, {Want::Kind::writing}, mutex.lock());
  } else {
    guard = co_await await_somehow<Guard>(here, {Want::Kind::reading}, mutex.lock_shared());
  }
  if (!guard) co_return;
  if (writes) {
    const Claim claim(world.being_written, "two writers hold the shared mutex");
    expect(world.readers.get() == 0, "a writer holds the shared mutex beside a reader");
    co_await while_holding(here, Rank::semaphore);
  } else {
    const Share reading(world.readers);
    expect(!world.being_written, "a reader holds the shared mutex beside a writer");
    co_await while_holding(here, Rank::semaphore);
  }
}

leat::Task<> hold_permits(Place& here) {
  if (here.first_free > Rank::semaphore) co_return;
  World& world = *here.world;
  const std::size_t count = 1 + here.dice.below(World::permits);
  std::optional<leat::Semaphore::Permit> permit;
  if (here.dice.one_in(5)) {
    permit = world.semaphore.try_acquire(count);
  } else {
    permit = co_await await_somehow<leat::Semaphore::Permit>(here, {Want::Kind::permits, count},
                                                             world.semaphore.acquire(count));
  }
  if (!permit) co_return;
  const Share held(world.permits_held, static_cast<int>(count));
  expect(permit->count() == count && world.permits_held.get() <= World::permits,
         "more permits are held than there are");
  co_await while_holding(here, Rank::pool);
}

leat::Task<> hold_tool(Place& here) {
  using Lease = leat::Pool<World::Tool>::Lease;
  if (here.first_free > Rank::pool) co_return;
  World& world = *here.world;
  std::optional<Lease> lease =
      co_await await_somehow<Lease>(here, {Want::Kind::tool}, world.pool.acquire());
  if (!lease) co_return;
  {
    const Share lent(world.tools_lent);
    expect(world.tools_lent.get() <= World::pool_size, "a pool lends more than it has");
    const Claim claim((*lease)->lent, "a pool lent one item twice");
    expect(!std::exchange((*lease)->half_used, true), "a pool lent an item that was half used");
    co_await while_holding(here, Rank::none);
    (*lease)->half_used = false;
  }
  if (here.dice.one_in(3)) lease->discard();
}

leat::Task<> add_stock(Place& here) {
  World& world = *here.world;
  auto guard = co_await world.stock_mutex.lock();
  if (here.dice.one_in(2)) co_await leat::yield();
  ++world.stock;
  if (here.dice.one_in(2)) guard.unlock();
  if (here.dice.one_in(4)) {
    world.restocked.notify_all();
  } else {
    world.restocked.notify_one();
  }
}

leat::Task<> take_stock(Place& here) {
  World& world = *here.world;
  const auto ready = [&] { return world.stock > 0 || world.closing.get() > 0; };
  auto guard = co_await world.stock_mutex.lock();
  const std::optional<Done> woken =
      co_await await_somehow<Done>(here, {Want::Kind::stock}, world.restocked.wait(guard, ready));
  expect(guard.owns_lock(), "a wait for a condition ended without the mutex");
  if (!woken) co_return;
  expect(ready(), "a wait ended though its condition is false");
  if (world.stock > 0) --world.stock;
  here.perhaps_throw();
}

leat::Task<> use_event(Place& here) {
  World& world = *here.world;
  if (here.dice.one_in(2)) {
    co_await await_somehow<Done>(here, {Want::Kind::event}, world.event.wait());
    co_return;
  }
  world.event.set();
  if (here.dice.one_in(4)) co_return;
  world.event.reset();
  if (world.closing.get() > 0) world.event.set();
}

}  // namespace simulation
