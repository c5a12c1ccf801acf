#include <fcntl.h>

#include <atomic>
#include <fstream>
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

leat::Generator<Number> count_up(Number first, Number end) {
  for (Number i = first; i < end; ++i) co_yield i;
}

leat::Generator<Number> pass_on(leat::Generator<Number> inner) {
  while (const auto item = co_await inner.next()) co_yield *item;
}

/// Makes a generator, reads it for a turn of the loop, and drops it before its end.
Task<Number> short_generator(Number i) {
  auto numbers = count_up(i, i + 2);
  const auto first = co_await numbers.next();
  co_return co_await later(*first);
}

Task<Sample> generator_chain(const Job& job) {
  auto numbers = count_up(0, job.count);
  for (Number level = size_of(job); level > 1; --level) numbers = pass_on(std::move(numbers));
  const Meter meter;
  Number sum = 0;
  while (const auto item = co_await numbers.next()) sum += *item;
  co_return meter.read(sum);
}

const leat::TaskLocal<Number> request_id;

Task<Number> read_request_id() {
  co_await leat::yield();
  co_return *request_id.get();
}

Task<Number> with_request_id(Number i) {
  return request_id.with(i, read_request_id);
}

/// Each task is spawned from under a value of its own, which it must keep alive.
Task<Sample> task_local_spawn(const Job& job) {
  const Meter meter;
  Number sum = 0;
  const auto add = [&]() -> Task<> {
    const Number id = co_await read_request_id();
    sum += id;
  };
  co_await leat::with_scope([&](Scope& scope) -> Task<> {
    for (Number i = 0; i < job.count; ++i) co_await request_id.with(i, [&] { scope.spawn(add); });
  });
  co_return meter.read(sum);
}

Task<Number> retry_unneeded(Number i) {
  co_return co_await leat::retry({.attempts = 3}, later, i);
}

Task<Number> retry_overloaded(Number i) {
  bool refused = false;
  co_return co_await leat::retry({.attempts = 3}, [&] {
    if (!std::exchange(refused, true)) throw leat::Overloaded(0s);
    return i;
  });
}

Task<Sample> scope_make(const Job& job) {
  const Meter meter;
  Number sum = 0;
  co_await leat::with_scope([&](Scope& scope) {
    for (Number i = 0; i < job.count; ++i) sum += scope.make<Number>(i);
  });
  co_return meter.read(sum);
}

Task<Number> spawn_and_wait(Number i) {
  co_return co_await leat::with_scope([i](Scope& scope) -> Task<Number> {
    Number result = 0;
    scope.spawn([&]() -> Task<> { result = co_await later(i); });
    co_await scope.join();
    co_return result;
  });
}

Task<Number> with_stop_token(Number i) {
  co_return co_await leat::blocking(
      [i](const std::stop_token& stop) { return stop.stop_requested() ? 0 : i; });
}

/// Stands in for another library's request, which ends only when it is aborted.
struct ForeignRequest : std::suspend_always {
  void await_suspend(std::coroutine_handle<> waiter) noexcept { waiting = waiter; }
  void abort() const { waiting.resume(); }
  std::coroutine_handle<> waiting;
};

Task<Number> cancel_foreign(Number i) {
  ForeignRequest request;
  const auto abort = [&] { request.abort(); };
  co_return *std::get<1>(co_await leat::when_any(leat::cancellable(request, abort), later(i)));
}

/// Makes a workload that runs on `count` loops, however many cores there are.
auto on_loops(std::size_t count, Task<Sample> (*body)(const Job&)) {
  return [=](const Job& job) { return leat::run({.threads = count}, body, std::cref(job)); };
}

/// Runs `size_of(job)` members, dealt out among the loops, and sums what they give.
Task<Sample> on_every_loop(const Job& job, std::function<Task<Number>(Number)> member) {
  const Meter meter;
  std::atomic<Number> sum = 0;
  const auto add = [&](Number index) -> Task<> {
    const Number part = co_await member(index);
    sum += part;
  };
  co_await leat::with_scope([&](Scope& scope) {
    const Number members = size_of(job);
    for (Number i = 0; i < members; ++i) scope.spawn_on(i % leat::loop_count(), add, i);
  });
  co_return meter.read(sum);
}

/// `in_a_crowd`, with the tasks dealt out among the loops.
template <class Operation>
Task<Sample> in_a_spread_crowd(const Job& job, Operation operation) {
  return on_every_loop(job, [&job, operation](Number first) -> Task<Number> {
    const Number tasks = size_of(job);
    Number sum = 0;
    for (Number i = first; i < job.count; i += tasks) sum += co_await operation(i);
    co_return sum;
  });
}

template <Task<Number> (*operation)(Number)>
Task<Sample> spread_crowd_of(const Job& job) {
  return in_a_spread_crowd(job, operation);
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

/// One task spawns them all, a batch of the job's size at a time.
Task<Sample> spawn_anywhere(const Job& job) {
  std::vector<Number> sums(size_of(job));
  const auto add = [](Number& sum, Number i) { sum += i; };
  const Meter meter;
  co_await leat::with_scope([&](Scope& scope) -> Task<> {
    for (Number i = 0; i < job.count;) {
      for (Number& sum : sums) scope.spawn_anywhere(add, std::ref(sum), i++);
      co_await scope.join();
    }
  });
  co_return meter.read(std::reduce(sums.begin(), sums.end()));
}

Task<> sum_range(Number first, Number end, Number& sum) {
  if (end - first == 1) {
    sum = first;
    co_return;
  }
  const Number middle = std::midpoint(first, end);
  Number lower = 0;
  Number upper = 0;
  co_await leat::with_scope([&](Scope& scope) {
    scope.spawn_anywhere(sum_range, first, middle, std::ref(lower));
    scope.spawn_anywhere(sum_range, middle, end, std::ref(upper));
  });
  sum = lower + upper;
}

Task<Sample> spawn_tree(const Job& job) {
  const Meter meter;
  Number sum = 0;
  co_await sum_range(0, job.count, sum);
  co_return meter.read(sum);
}

/// The default sink, with standard error in a file. The checksum is of the lines that are there.
Task<Sample> log_to_file(const Job& job) {
  const std::string path = job.args.at(1) + "/log";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0 || dup2(file, STDERR_FILENO) < 0) throw std::runtime_error("cannot write " + path);
  close(file);
  Sample sample = co_await in_a_spread_crowd(job, [](Number i) {
    leat::log::error("a request was refused, and its number is #{}", i);
    return later(0);
  });
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) {
    if (const auto mark = line.find('#'); mark != std::string::npos) {
      sample.checksum += std::stoull(line.substr(mark + 1));
    }
  }
  co_return sample;
}

/// Adds the workloads NAME-1, NAME-2 and NAME-8, for that many loops.
struct OnOneTwoAndEightLoops {
  OnOneTwoAndEightLoops(std::string_view name, Task<Sample> (*body)(const Job&)) {
    for (const std::size_t loops : {1U, 2U, 8U}) {
      const Workload added(fmt::format("{}-{}", name, loops).c_str(), on_loops(loops, body));
    }
  }
};

const OnOneTwoAndEightLoops spread_workloads[] = {
    {"task-local", spread_crowd_of<with_request_id>},
    {"retry-overloaded", spread_crowd_of<retry_overloaded>},
    {"stop-token", spread_crowd_of<with_stop_token>},
    {"shared-mutex", shared_mutex},
    {"broadcast", broadcast},
    {"spawn_anywhere", spawn_anywhere},
    {"spawn-tree", spawn_tree},
    {"log-default", log_to_file},
};

const Workload runtime_workloads[] = {
    {"generator-short", on_one_loop(crowd_of<short_generator>)},
    {"generator-chain", on_one_loop(generator_chain)},
    {"task-local-spawn", on_one_loop(task_local_spawn)},
    {"retry", on_one_loop(crowd_of<retry_unneeded>)},
    {"scope-make", on_one_loop(scope_make)},
    {"scope-join", on_one_loop(crowd_of<spawn_and_wait>)},
    {"cancellable", on_one_loop(crowd_of<cancel_foreign>)},
    {"broadcast-backlog", on_one_loop(broadcast_backlog)},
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
