#include <array>
#include <numeric>
#include <thread>

#include "common.hpp"

namespace bench {
namespace {

[[gnu::noinline]] Task<Number> identity(Number i) {
  co_return i;
}

Task<Sample> call(Executor, Number count) {
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < count; ++i) sum += co_await identity(i);
  co_return meter.read(sum);
}

Task<> add(Number& sum, Number i) {
  sum += i;
  co_return;
}

Task<Sample> spawn(Executor executor, Number count) {
  const Meter meter;
  Number sum = 0;
  for (Number first = 0; first < count; first += spawn_batch) {
    co_await spawn_and_join(executor, spawn_batch, [&](Number i) { return add(sum, first + i); });
  }
  co_return meter.read(sum);
}

Task<Sample> yield(Executor executor, Number count) {
  const Meter meter;
  Number sum = 0;
  const auto take_turns = [&](Number first) -> Task<> {
    for (Number i = first; i < count; i += 2) {
      co_await asio::post(executor, use_task);
      sum += i;
    }
  };
  co_await spawn_and_join(executor, 2, [&](Number i) { return take_turns(i); });
  co_return meter.read(sum);
}

Task<Sample> timers(Executor executor, Number count) {
  const Meter meter;
  Number sum = 0;
  const auto sleeper = [&](Number i) -> Task<> {
    Timer timer(executor, nap(i));
    co_await timer.async_wait(use_task);
    sum += i;
  };
  co_await spawn_and_join(executor, count, [&](Number i) { return sleeper(i); });
  co_return meter.read(sum);
}

// One timer and a cancellation signal cost far less than `operator||`, which spawns both sides.
Task<Sample> timeout(Executor executor, Number count) {
  const Meter meter;
  Number sum = 0;
  Timer timer(executor);
  asio::cancellation_signal expired;
  for (Number i = 0; i < count; ++i) {
    timer.expires_after(long_timeout);
    timer.async_wait([&](asio::error_code cancelled) {
      if (!cancelled) expired.emit(asio::cancellation_type::terminal);
    });
    co_await asio::post(executor, asio::bind_cancellation_slot(expired.slot(), use_task));
    timer.cancel();
    sum += i;
  }
  co_return meter.read(sum);
}

Task<Sample> blocking(Executor executor, Number count) {
  asio::thread_pool pool(cores());
  const auto on_pool = [&](Number i) {
    return asio::async_initiate<decltype(use_task), void(Number)>(
        [&pool, executor, i](auto resume) {
          asio::post(pool, [executor, i, resume = std::move(resume)]() mutable {
            asio::post(executor, [i, resume = std::move(resume)]() mutable { resume(i); });
          });
        },
        use_task);
  };
  const Meter meter;
  Number sum = 0;
  const auto caller = [&](Number first) -> Task<> {
    for (Number i = first; i < count; i += in_flight) {
      const Number result = co_await on_pool(i);
      sum += result;
    }
  };
  co_await spawn_and_join(executor, in_flight, [&](Number i) { return caller(i); });
  co_return meter.read(sum);
}

Task<> skynet_node(Executor executor, Number first, Number leaves, Number& result) {
  if (leaves == 1) {
    result = first;
    co_return;
  }
  const Number share = leaves / skynet_fanout;
  std::array<Number, skynet_fanout> sums{};
  co_await spawn_and_join<std::atomic<Number>>(executor, skynet_fanout, [&](Number i) {
    return skynet_node(executor, first + i * share, share, sums[i]);
  });
  result = std::reduce(sums.begin(), sums.end());
}

Sample skynet(const Job& job) {
  asio::io_context loop(2);
  const Executor executor = loop.get_executor();
  const Meter meter;
  Number sum = 0;
  asio::co_spawn(executor, skynet_node(executor, 0, skynet_leaves(job.count), sum), rethrow);
  std::thread second([&] { loop.run(); });
  loop.run();
  second.join();
  return meter.read(sum);
}

const Workload task_workloads[] = {
    {"call", on_one_loop(call)},
    {"spawn", on_one_loop(spawn)},
    {"yield", on_one_loop(yield)},
    {"timers", on_one_loop(timers)},
    {"timeout", on_one_loop(timeout)},
    {"blocking", on_one_loop(blocking, 1)},
    {"skynet", skynet},
};

}  // namespace
}  // namespace bench
