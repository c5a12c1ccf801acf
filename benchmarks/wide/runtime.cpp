#include <numeric>
#include <stdexcept>
#include <thread>

#include "wide.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Every task sleeps, and nine in ten are cancelled before they are due.
Task<Sample> timers(const Job& job) {
  const Meter meter;
  Number sum = 0;
  Number short_ones = (job.count + 9) / 10;
  co_await leat::with_scope([&](Scope& scope) -> Task<> {
    const auto sleeper = [&](Number i) -> Task<> {
      sum += i;
      co_await leat::sleep(i % 10 == 0 ? nap(i / 10) : long_timeout + i * 1us);
      --short_ones;
    };
    for (Number i = 0; i < job.count; ++i) scope.spawn(sleeper, i);
    while (short_ones > 0) co_await leat::sleep(1ms);
    scope.cancel();
  });
  co_return meter.read(sum);
}

Task<Sample> scope(const Job& job) {
  const Meter meter;
  Number sum = 0;
  co_await spawn_and_join(job.count, [&](Number i) -> Task<> {
    co_await leat::yield();
    sum += i;
  });
  co_return meter.read(sum);
}

Task<Number> sum_below(Number limit) {
  if (limit == 0) co_return co_await later(0);
  co_return limit - 1 + co_await sum_below(limit - 1);
}

Task<Sample> nested(const Job& job) {
  const Meter meter;
  co_return meter.read(co_await sum_below(job.count));
}

Task<Sample> when_all_range(const Job& job) {
  std::vector<Number> indices(job.count);
  std::iota(indices.begin(), indices.end(), 0);
  const Meter meter;
  const std::vector<Number> results = co_await leat::when_all(indices, later);
  co_return meter.read(std::reduce(results.begin(), results.end()));
}

Task<Number> all_of_two(Number i) {
  const auto [one, other] = co_await leat::when_all(later(i), later(0));
  co_return one + other;
}

Task<Number> any_of_two(Number i) {
  co_return *std::get<0>(co_await leat::when_any(later(i), leat::sleep(long_timeout)));
}

Task<Number> with_cleanup(Number i) {
  co_return co_await leat::finally(later(i), leat::yield());
}

Task<Number> shielded(Number i) {
  co_return co_await leat::shield(later(i));
}

Task<Number> fail() {
  throw std::runtime_error("failed");
  co_return 0;
}

Task<Number> recover(Number i) {
  const auto result = co_await leat::attempt(fail());
  co_return result ? 0 : i;
}

Task<Number> keep_promise(Number i) {
  const leat::Promise<Number> promise;
  const auto keep = [promise, i]() -> Task<> {
    promise.set_value(i);
    co_return;
  };
  co_return std::get<0>(co_await leat::when_all(promise.wait(), keep()));
}

Task<Number> on_other_loop(Number i) {
  return leat::on_loop(1, later, i);
}

Task<Number> on_both_loops(Number i) {
  co_return (co_await leat::on_each_loop([i] { return later(i); })).back();
}

Task<Number> on_pool(Number i) {
  co_return co_await leat::blocking([i] { return i; });
}

template <Task<Number> (*operation)(Number)>
Task<Sample> crowd_of(const Job& job) {
  return in_a_crowd(job, operation);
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

/// A tick is always due.
Task<Sample> ticker(const Job& job) {
  leat::Ticker ticker(1ns);
  co_return co_await in_a_crowd(job, [&](Number i) -> Task<Number> {
    co_await ticker.tick();
    co_return i;
  });
}

/// An idle limit, which each task pushes back under its own timeout.
Task<Sample> deadline(const Job& job) {
  std::vector<leat::Deadline> limits(size_of(job));
  co_return co_await in_a_crowd(job, [&](Number i) -> Task<Number> {
    leat::Deadline& limit = limits[i % limits.size()];
    limit.reset(long_timeout);
    co_return (co_await leat::timeout(limit, later(i))).value();
  });
}

Sample log_lines(const Job& job) {
  const std::string text(size_of(job), 'x');
  Number next = 0;
  Number sum = 0;
  leat::log::set_sink([&](leat::log::Level, std::string_view line) {
    if (line.ends_with(text)) sum += next++;
  });
  const Meter meter;
  for (Number i = 0; i < job.count; ++i) leat::log::error("{} {}", i, text);
  return meter.read(sum);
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

/// The tasks are parked, and the dump is an operation for each.
Task<Sample> dump_tasks(const Job& job) {
  leat::Event dumped;
  Sample sample;
  Number sum = 0;
  co_await spawn_and_join(job.count, [&](Number i) -> Task<> {
    sum += i;
    if (i + 1 < job.count) co_return co_await dumped.wait();
    const Meter meter;
    sample = meter.read(leat::dump_tasks().empty() ? 0 : sum);
    dumped.set();
  });
  co_return sample;
}

Sample simulate(const Job& job) {
  return leat::simulate([&job] {
    return in_a_crowd(job, [](Number i) -> Task<Number> {
      co_await leat::sleep(nap(i));
      co_return i;
    });
  });
}

Sample submit(const Job& job) {
  leat::Runtime runtime;
  std::vector<std::future<Number>> results(size_of(job));
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count;) {
    for (auto& result : results) result = runtime.submit(later, i++);
    for (auto& result : results) sum += result.get();
  }
  return meter.read(sum);
}

const Workload runtime_workloads[] = {
    {"timers-cancelled", on_one_loop(timers)},
    {"scope", on_one_loop(scope)},
    {"nested-calls", on_one_loop(nested)},
    {"when_all-range", on_one_loop(when_all_range)},
    {"when_all", on_one_loop(crowd_of<all_of_two>)},
    {"when_any", on_one_loop(crowd_of<any_of_two>)},
    {"finally", on_one_loop(crowd_of<with_cleanup>)},
    {"shield", on_one_loop(crowd_of<shielded>)},
    {"exception", on_one_loop(crowd_of<recover>)},
    {"promise", on_one_loop(crowd_of<keep_promise>)},
    {"on_loop", on_all_cores(crowd_of<on_other_loop>)},
    {"on_each_loop", on_all_cores(crowd_of<on_both_loops>)},
    {"blocking-crowd", on_one_loop(crowd_of<on_pool>)},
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
    {"ticker", on_one_loop(ticker)},
    {"deadline", on_one_loop(deadline)},
    {"log", log_lines},
    {"dump_tasks", on_one_loop(dump_tasks)},
    {"simulate", simulate},
    {"submit", submit},
};

}  // namespace
}  // namespace bench
