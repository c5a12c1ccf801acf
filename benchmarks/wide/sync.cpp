#include <atomic>
#include <thread>

#include "spread.hpp"
#include "wide.hpp"

namespace bench {
namespace {

Task<Number> keep_promise(Number i) {
  const leat::Promise<Number> promise;
  const auto keep = [promise, i]() -> Task<> {
    promise.set_value(i);
    co_return;
  };
  co_return std::get<0>(co_await leat::when_all(promise.wait(), keep()));
}

/// Each task holds what `take` gives for a turn of the loop, so the others queue up.
Task<Sample> contend(const Job& job, auto take) {
  return in_a_crowd(job, [take](Number i) -> Task<Number> {
    const auto held = co_await take();
    co_await leat::yield();
    co_return i;
  });
}

Task<Sample> mutex(const Job& job) {
  leat::Mutex mutex;
  co_return co_await contend(job, [&] { return mutex.lock(); });
}

Task<Sample> semaphore(const Job& job) {
  leat::Semaphore semaphore(8);
  co_return co_await contend(job, [&] { return semaphore.acquire(); });
}

Task<Sample> pool(const Job& job) {
  leat::Pool<int> pool(8, [] { return 0; });
  co_return co_await contend(job, [&] { return pool.acquire(); });
}

Task<Sample> condition(const Job& job) {
  leat::Mutex mutex;
  leat::Condition changed;
  bool taken = false;
  co_return co_await in_a_crowd(job, [&](Number i) -> Task<Number> {
    auto guard = co_await mutex.lock();
    co_await changed.wait(guard, [&] { return !taken; });
    taken = true;
    guard.unlock();
    co_await leat::yield();
    taken = false;
    changed.notify_one();
    co_return i;
  });
}

/// Whoever comes last wakes all the others.
Task<Sample> event(const Job& job) {
  leat::Event all_here;
  const Number tasks = size_of(job);
  Number arrived = 0;
  co_return co_await in_a_crowd(job, [&](Number i) -> Task<Number> {
    if (++arrived % tasks == 0) {
      all_here.set();
      all_here.reset();
    } else {
      co_await all_here.wait();
    }
    co_return i;
  });
}

/// The rate is never reached: this is the cost of asking.
Task<Sample> rate_limiter(const Job& job) {
  leat::RateLimiter limiter(1e9, job.count);
  co_return co_await in_a_crowd(job, [&](Number i) -> Task<Number> {
    co_await limiter.acquire();
    co_return i;
  });
}

template <class Item>
Task<Sample> channel(const Job& job) {
  leat::Channel<Item> queue(size_of(job));
  const Meter meter;
  Number sum = 0;
  co_await spawn_and_join(2, [&](Number side) -> Task<> {
    if (side == 0) {
      for (Number i = 0; i < job.count; ++i) co_await queue.send(Item(i));
      queue.close();
    } else {
      while (const auto item = co_await queue.receive()) sum += *item;
    }
  });
  co_return meter.read(sum);
}

Task<Sample> try_send(const Job& job) {
  leat::Channel<Number> queue(size_of(job));
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count;) {
    while (i < job.count && queue.try_send(i)) ++i;
    while (const auto item = queue.try_receive()) sum += *item;
  }
  co_return meter.read(sum);
}

/// Between two plain threads.
Sample blocking_send(const Job& job) {
  leat::Channel<Number> queue(size_of(job));
  const Meter meter;
  const std::jthread sender([&] {
    for (Number i = 0; i < job.count; ++i) queue.blocking_send(i);
    queue.close();
  });
  Number sum = 0;
  while (const auto item = queue.blocking_receive()) sum += *item;
  return meter.read(sum);
}

/// One turn in ten is a writer's.
Task<Sample> shared_mutex(const Job& job) {
  leat::SharedMutex mutex;
  const Number tasks = size_of(job);
  co_return co_await in_a_spread_crowd(job, [&](Number i) -> Task<Number> {
    auto locking = (i + i / tasks) % 10 == 0 ? mutex.lock() : mutex.lock_shared();
    const auto guard = co_await std::move(locking);
    co_return co_await later(i);
  });
}

/// An operation is one delivery. Whoever is last to get an item sends the next.
Task<Sample> broadcast(const Job& job) {
  const Number audience = size_of(job);
  leat::Broadcast<Number> firsts(1);
  std::vector<leat::Broadcast<Number>::Subscriber> subscribers;
  while (subscribers.size() < audience) subscribers.push_back(firsts.subscribe());
  std::atomic<Number> deliveries = 0;
  firsts.send(0);
  co_return co_await on_every_loop(job, [&](Number index) -> Task<Number> {
    Number sum = 0;
    while (const auto first = co_await subscribers[index].receive()) {
      sum += *first + index;
      const Number done = ++deliveries;
      if (done == job.count) {
        firsts.close();
      } else if (done % audience == 0) {
        firsts.send(done);
      }
    }
    co_return sum;
  });
}

/// The subscriber falls as far behind as it may, and then catches up.
Task<Sample> broadcast_backlog(const Job& job) {
  const Number capacity = size_of(job);
  leat::Broadcast<Number> numbers(capacity);
  auto subscriber = numbers.subscribe();
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count;) {
    for (const Number end = std::min(i + capacity, job.count); i < end; ++i) numbers.send(i);
    while (const auto item = subscriber.try_receive()) sum += *item;
  }
  co_return meter.read(sum);
}

const OnOneTwoAndEightLoops spread_sync_workloads[] = {
    {"shared-mutex", shared_mutex},
    {"broadcast", broadcast},
};

const Workload sync_workloads[] = {
    {"broadcast-backlog", on_one_loop(broadcast_backlog)},
    {"promise", on_one_loop(crowd_of<keep_promise>)},
    {"mutex", on_one_loop(mutex)},
    {"semaphore", on_one_loop(semaphore)},
    {"pool", on_one_loop(pool)},
    {"condition", on_one_loop(condition)},
    {"event", on_one_loop(event)},
    {"rate-limiter", on_one_loop(rate_limiter)},
    {"channel-200B", on_one_loop(channel<Large>)},
    {"channel-move-only", on_one_loop(channel<MoveOnly>)},
    {"try_send", on_one_loop(try_send)},
    {"blocking_send", blocking_send},
};

}  // namespace
}  // namespace bench
