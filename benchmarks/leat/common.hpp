#pragma once

#include <condition_variable>
#include <mutex>

#include <leat/io.hpp>

#include "harness.hpp"

namespace bench {

using leat::Scope;
using leat::Task;

/// Lets a loop sleep, for workloads that do no I/O.
class SleepingDriver final : public leat::detail::Driver {
 public:
  void poll(std::optional<leat::Duration> patience) noexcept override {
    if (patience == leat::Duration::zero()) return;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience.value_or(long_timeout),
                      [this] { return std::exchange(woken_, false); });
  }

  void wake() noexcept override {
    const std::lock_guard lock(mutex_);
    woken_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

inline Sample run(std::size_t loops, Task<Sample> (*body)(const Job&), const Job& job) {
  leat::detail::MainTask main(leat::detail::bind(body, std::cref(job)));
  leat::detail::run_cluster(
      {.loops = loops, .make_driver = [] { return std::make_unique<SleepingDriver>(); }}, main);
  return main.result();
}

/// Makes a workload of a coroutine, with the default options.
inline auto on_one_loop(Task<Sample> (*body)(const Job&)) {
  return [body](const Job& job) { return run(1, body, job); };
}

/// The same, with a loop for each core.
inline auto on_all_cores(Task<Sample> (*body)(const Job&)) {
  return [body](const Job& job) { return run(cores(), body, job); };
}

/// Runs `task(0)` to `task(count - 1)` side by side.
auto spawn_and_join(Number count, const auto& task) {
  return leat::with_scope([count, &task](Scope& scope) -> Task<> {
    for (Number i = 0; i < count; ++i) scope.spawn(task, i);
    co_return;
  });
}

}  // namespace bench
