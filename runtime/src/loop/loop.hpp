#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <leat/runtime/detail/driver.hpp>
#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/detail/unstarted_queue.hpp>

#include "diagnostics/loop_activity.hpp"
#include "diagnostics/loop_registry.hpp"
#include "loop/inbox.hpp"
#include "loop/timer_wheel.hpp"
#include "memory/free_lists.hpp"

namespace leat::detail {

class Loop;
class MainFiber;
class Parker;
class ThreadExecutor;

/// What the loops of one runtime share.
struct Cluster {
  std::vector<std::unique_ptr<Loop>> loops;
  ThreadExecutor* threads = nullptr;
  WatchdogWakeup watchdog_wakeup;
  /// How many loops sleep, and would take a task from `spawn_anywhere`.
  alignas(64) std::atomic<std::size_t> sleepers{0};
};

/// The state of one loop. A `Scheduler` turns it on real time, and a simulation on virtual time.
class Loop final : public Home {
 public:
  /// Makes a loop this thread's, with `driver`, for its own lifetime.
  class Entered {
   public:
    Entered(Loop& loop, Driver& driver) noexcept;
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    Loop& loop_;
    /// Of the `blocking` function that runs this loop, if one does.
    Parker* parker_before_;
  };

  Loop(Cluster& owner, std::size_t position, unsigned tick_bits) noexcept
      : cluster(owner), index(position), timers(tick_bits), activity(owner.watchdog_wakeup) {}

  /// Null on a plain thread.
  static Loop* here() noexcept { return static_cast<Loop*>(this_thread.home); }

  void post(Job& job) noexcept override { inbox.post(job); }
  void post_all(JobQueue jobs) noexcept override { inbox.post_all(jobs); }

  /// Queues the jobs that other threads have posted. False if there were none.
  bool collect_posts() noexcept;
  void run_deferred() noexcept;

  Cluster& cluster;
  const std::size_t index;
  Driver* driver = nullptr;
  std::optional<TimePoint> virtual_time;
  /// On real time, when it last read the clock between jobs.
  std::optional<TimePoint> slice_began;
  /// How many sleeps have begun since then, or since a timeout last read the clock.
  unsigned sleeps_in_a_row = 0;
  /// How many random numbers have been made for jitter.
  std::uint64_t random_draws = 0;
  JobQueue deferred;
  JobQueue after_slice;
  /// Jobs that a simulation has taken from the run queue, to run them in a random order.
  std::vector<Job*> shuffled;
  /// The tasks that run here for a scope of another loop.
  List<RemoteChildLink> remote_children;
  TimerWheel timers;
  MemoryTrimmer trimmer;
  Inbox inbox;
  UnstartedQueue unstarted{*this};

  // For diagnostics.
  LoopActivity activity;
  Listing listing{*this};
  /// The root of the task tree, on the loop that has it.
  MainFiber* main = nullptr;
};

/// Fails if this thread runs a loop, which `call` would hold up.
void refuse_on_loop_thread(std::string_view call);

}  // namespace leat::detail
