#pragma once

#include <optional>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/job.hpp>

namespace leat::detail {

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

  /// True while I/O that has outlived its task is winding down. The loop does not end before that.
  [[nodiscard]] virtual bool has_stragglers() const noexcept { return false; }
};

/// The driver of this thread's loop. Null on a plain thread, and under `simulate`.
Driver* this_driver() noexcept;

/// Runs `job` at the end of this turn of the loop: once the tasks that are ready have run, and
/// before the driver is polled. This is how several writes become one.
void defer(Job& job) noexcept;

}  // namespace leat::detail
