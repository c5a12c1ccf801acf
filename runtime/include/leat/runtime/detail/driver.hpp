#pragma once

#include <optional>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/job.hpp>
#include <leat/runtime/detail/list.hpp>

namespace leat::detail {

class Fiber;

/// Work that belongs to no task, and that a loop must not end in the middle of.
class Straggler : public ListNode {
 public:
  /// Called, perhaps many times, once the loop's tasks have ended.
  virtual void wind_down() noexcept = 0;

 protected:
  ~Straggler() = default;
};

/// A loop's way to the kernel. The loop knows no more of I/O than this: operations give their
/// requests to the driver, and the driver schedules their fibers as the requests complete.
/// A driver is made, used and destroyed on its loop's thread.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// Submits what is queued and delivers what has completed. If nothing has, waits up to `patience`
  /// for that or for `wake`: not at all for zero, and without limit for none. It may return early.
  virtual void poll(std::optional<Duration> patience) noexcept = 0;

  /// Makes the present or the next `poll` return. Safe from any thread.
  virtual void wake() noexcept = 0;

  /// Tells the stragglers to wind down. The loop does not end while there are any.
  [[nodiscard]] bool has_stragglers() noexcept {
    for (Straggler& straggler : stragglers) straggler.wind_down();
    return !stragglers.empty();
  }

  List<Straggler> stragglers;
};

/// The driver of this thread's loop. Null on a plain thread, and under `simulate`.
Driver* this_driver() noexcept;

/// Adds to the stragglers of this thread's loop, even under `simulate`.
void add_straggler(Straggler& straggler) noexcept;

/// Runs `job` at the end of this turn of the loop: once the tasks that are ready have run, and
/// before the driver is polled. This is how several writes become one.
void defer(Job& job) noexcept;

/// The most jobs that a loop runs between two looks at the clock. They make a *slice*.
inline constexpr int longest_slice = 128;

/// Queues `job` only once the present slice is over, as that is at once if nothing else is ready.
void run_after_slice(Job& job) noexcept;

/// `Fiber::schedule`, after the slice. Work that comes an item at a time can gather meanwhile.
void schedule_after_slice(Fiber& fiber) noexcept;

}  // namespace leat::detail
