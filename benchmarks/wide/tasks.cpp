#include <numeric>
#include <stdexcept>

#include "spread.hpp"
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

Task<Number> on_other_loop(Number i) {
  return leat::on_loop(1, later, i);
}

Task<Number> on_both_loops(Number i) {
  co_return (co_await leat::on_each_loop([i] { return later(i); })).back();
}

Task<Number> on_pool(Number i) {
  co_return co_await leat::blocking([i] { return i; });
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

const OnOneTwoAndEightLoops spread_task_workloads[] = {
    {"task-local", spread_crowd_of<with_request_id>},
    {"retry-overloaded", spread_crowd_of<retry_overloaded>},
    {"stop-token", spread_crowd_of<with_stop_token>},
    {"spawn_anywhere", spawn_anywhere},
    {"spawn-tree", spawn_tree},
};

const Workload task_workloads[] = {
    {"generator-short", on_one_loop(crowd_of<short_generator>)},
    {"generator-chain", on_one_loop(generator_chain)},
    {"task-local-spawn", on_one_loop(task_local_spawn)},
    {"retry", on_one_loop(crowd_of<retry_unneeded>)},
    {"scope-make", on_one_loop(scope_make)},
    {"scope-join", on_one_loop(crowd_of<spawn_and_wait>)},
    {"cancellable", on_one_loop(crowd_of<cancel_foreign>)},
    {"timers-cancelled", on_one_loop(timers)},
    {"scope", on_one_loop(scope)},
    {"nested-calls", on_one_loop(nested)},
    {"when_all-range", on_one_loop(when_all_range)},
    {"when_all", on_one_loop(crowd_of<all_of_two>)},
    {"when_any", on_one_loop(crowd_of<any_of_two>)},
    {"finally", on_one_loop(crowd_of<with_cleanup>)},
    {"shield", on_one_loop(crowd_of<shielded>)},
    {"exception", on_one_loop(crowd_of<recover>)},
    {"on_loop", on_all_cores(crowd_of<on_other_loop>)},
    {"on_each_loop", on_all_cores(crowd_of<on_both_loops>)},
    {"blocking-crowd", on_one_loop(crowd_of<on_pool>)},
    {"ticker", on_one_loop(ticker)},
    {"deadline", on_one_loop(deadline)},
    {"submit", submit},
};

}  // namespace
}  // namespace bench
