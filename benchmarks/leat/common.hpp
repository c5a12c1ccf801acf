#pragma once

#include <leat/io.hpp>

#include "harness.hpp"

namespace bench {

using leat::Scope;
using leat::Task;

/// Makes a workload of a coroutine, with the default options.
inline auto on_one_loop(Task<Sample> (*body)(const Job&)) {
  return [body](const Job& job) { return leat::run(body, std::cref(job)); };
}

/// The same, with a loop for each core.
inline auto on_all_cores(Task<Sample> (*body)(const Job&)) {
  return [body](const Job& job) { return leat::run({.threads = cores()}, body, std::cref(job)); };
}

/// Runs `task(0)` to `task(count - 1)` side by side.
auto spawn_and_join(Number count, const auto& task) {
  return leat::with_scope([count, &task](Scope& scope) -> Task<> {
    for (Number i = 0; i < count; ++i) scope.spawn(task, i);
    co_return;
  });
}

}  // namespace bench
