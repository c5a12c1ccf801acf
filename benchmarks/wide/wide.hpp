#pragma once

// Each workload here takes a size after its count, and is run at two sizes to show how the cost of
// an operation grows. runner/workloads/wide.py says what each size is.

#include "../leat/common.hpp"

namespace bench {

inline Number size_of(const Job& job) {
  return std::stoull(job.args.at(0));
}

/// Shares the indices among `size_of(job)` tasks, and sums what `operation(index)` gives.
template <class Operation>
Task<Sample> in_a_crowd(const Job& job, Operation operation) {
  const Number tasks = size_of(job);
  const Meter meter;
  Number sum = 0;
  // One type for every workload, so that the scope's templates are compiled once.
  const std::function<Task<>(Number)> member = [&](Number first) -> Task<> {
    for (Number i = first; i < job.count; i += tasks) {
      const Number result = co_await operation(i);
      sum += result;
    }
  };
  co_await spawn_and_join(tasks, std::cref(member));
  co_return meter.read(sum);
}

template <Task<Number> (*operation)(Number)>
Task<Sample> crowd_of(const Job& job) {
  return in_a_crowd(job, operation);
}

/// Gives `x` after a turn of the loop.
inline Task<Number> later(Number x) {
  co_await leat::yield();
  co_return x;
}

/// An item of 200 bytes.
struct Large {
  Large(Number x) : words{x} {}
  operator Number() const { return words[0]; }
  Number words[25];
};

/// An item that can only be moved, and owns memory.
struct MoveOnly {
  MoveOnly(Number x) : value(std::make_unique<Number>(x)) {}
  operator Number() const { return *value; }
  std::unique_ptr<Number> value;
};

}  // namespace bench
