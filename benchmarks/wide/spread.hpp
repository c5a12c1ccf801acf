#pragma once

// For the workloads whose tasks are dealt out among several loops.

#include <atomic>
#include <functional>

#include "wide.hpp"

namespace bench {

/// Makes a workload that runs on `count` loops, however many cores there are.
inline auto on_loops(std::size_t count, Task<Sample> (*body)(const Job&)) {
  return [=](const Job& job) { return leat::run({.threads = count}, body, std::cref(job)); };
}

/// Runs `size_of(job)` members, dealt out among the loops, and sums what they give.
inline Task<Sample> on_every_loop(const Job& job, std::function<Task<Number>(Number)> member) {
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

/// Adds the workloads NAME-1, NAME-2 and NAME-8, for that many loops.
struct OnOneTwoAndEightLoops {
  OnOneTwoAndEightLoops(std::string_view name, Task<Sample> (*body)(const Job&)) {
    for (const std::size_t loops : {1U, 2U, 8U}) {
      const Workload added(fmt::format("{}-{}", name, loops).c_str(), on_loops(loops, body));
    }
  }
};

}  // namespace bench
