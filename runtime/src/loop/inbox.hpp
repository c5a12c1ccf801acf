#pragma once

// How other threads reach a loop. One word holds both a stack of jobs and whether the loop sleeps,
// so a post and the decision to sleep cannot miss each other. The thread that replaces the sleep
// mark owes the driver a `wake`, and no other pays for a system call.
//
// tests/models/inbox.pml is a model of this.

#include <atomic>
#include <cstdint>

#include <leat/runtime/detail/driver.hpp>
#include <leat/runtime/detail/job.hpp>

namespace leat::detail {

class Inbox {
 public:
  /// Before any other thread knows of the inbox.
  void open(Driver& driver) noexcept { driver_ = &driver; }
  /// Waits for the threads that are still inside the driver's `wake`, so that it can be destroyed.
  void close() noexcept;

  // For any thread.
  void post(Job& job) noexcept { push(job, job); }
  /// Posts one or more jobs in one step.
  void post_all(JobQueue jobs) noexcept;
  /// Wakes the loop without a job. False if it was not asleep.
  bool interrupt_sleep() noexcept;

  // For the loop.
  /// Relaxed, since it is a hint: `begin_sleep` sees any job that this has missed.
  [[nodiscard]] bool empty() const noexcept {
    return top_.load(std::memory_order_relaxed) == nullptr;
  }
  /// Appends the jobs to `queue`, in the order in which they were posted.
  void move_to(JobQueue& queue) noexcept;
  /// False if there is a job, and then `end_sleep` is not called.
  bool begin_sleep() noexcept;
  void end_sleep() noexcept;

 private:
  struct Mark final : Job {
    void run() noexcept override {}
  };

  /// Pushes a chain of jobs, in which `Job::next` leads from `newest` to `oldest`.
  void push(Job& newest, Job& oldest) noexcept;
  void wake_driver() noexcept;

  // On a cache line of its own, since other threads write to it.
  alignas(64) std::atomic<Job*> top_{nullptr};
  std::atomic<std::uint64_t> wakes_done_{0};
  alignas(64) std::uint64_t wakes_owed_ = 0;
  Driver* driver_ = nullptr;
  Mark asleep_;
};

}  // namespace leat::detail
