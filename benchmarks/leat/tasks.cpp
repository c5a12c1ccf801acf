#include "common.hpp"

namespace bench {
namespace {

[[gnu::noinline]] Task<Number> identity(Number i) {
  co_return i;
}

Task<Sample> call(const Job& job) {
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count; ++i) sum += co_await identity(i);
  co_return meter.read(sum);
}

[[gnu::noinline]] leat::Generator<Number> numbers(Number count) {
  for (Number i = 0; i < count; ++i) co_yield i;
}

Task<Sample> generator(const Job& job) {
  const Meter meter;
  Number sum = 0;
  auto items = numbers(job.count);
  while (const auto item = co_await items.next()) sum += *item;
  co_return meter.read(sum);
}

Task<Sample> spawn(const Job& job) {
  const Meter meter;
  Number sum = 0;
  for (Number first = 0; first < job.count; first += spawn_batch) {
    const auto add = [&sum, first](Number i) -> Task<> {
      sum += first + i;
      co_return;
    };
    co_await spawn_and_join(spawn_batch, add);
  }
  co_return meter.read(sum);
}

Task<Sample> yield(const Job& job) {
  const Meter meter;
  Number sum = 0;
  const auto take_turns = [&sum, count = job.count](Number first) -> Task<> {
    for (Number i = first; i < count; i += 2) {
      co_await leat::yield();
      sum += i;
    }
  };
  co_await spawn_and_join(2, take_turns);
  co_return meter.read(sum);
}

Task<Sample> timers(const Job& job) {
  const Meter meter;
  Number sum = 0;
  const auto sleeper = [&sum](Number i) -> Task<> {
    co_await leat::sleep(nap(i));
    sum += i;
  };
  co_await spawn_and_join(job.count, sleeper);
  co_return meter.read(sum);
}

Task<Sample> timeout(const Job& job) {
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count; ++i) {
    const auto outcome = co_await leat::timeout(long_timeout, leat::yield());
    if (!outcome.timed_out()) sum += i;
  }
  co_return meter.read(sum);
}

const Workload task_workloads[] = {
    {"call", on_one_loop(call)},       {"spawn", on_one_loop(spawn)},
    {"yield", on_one_loop(yield)},     {"timers", on_one_loop(timers)},
    {"timeout", on_one_loop(timeout)}, {"generator", on_one_loop(generator)},
};

}  // namespace
}  // namespace bench
