#pragma once

#include <leat/runtime/detail/main_task.hpp>

#include "loop/loop.hpp"
#include "sync/spin.hpp"

namespace leat::detail {

/// Turns a loop on real time: runs what is ready, then serves timers, other threads and the driver.
class Scheduler {
 public:
  explicit Scheduler(Loop& loop) noexcept : loop_(loop) {}

  void run_until_ended(const MainFiber& main) noexcept;

 private:
  void run_slice() noexcept;
  void adapt_slice(Duration took) noexcept;
  void poll_while_busy() noexcept;
  void wait_for_work() noexcept;
  bool spin_for_work() noexcept;
  void sleep() noexcept;

  enum class Look : bool { quick, certain };
  bool take_unstarted(Look look) noexcept;

  Loop& loop_;
  /// How many jobs run between two readings of the clock.
  int slice_ = 1;
  TimePoint time_ = std::chrono::steady_clock::now();
  TimePoint last_poll_ = time_;
  /// Whether another thread has given this loop work since it last slept.
  bool has_partner_ = false;
  /// Whether the main fiber has ended, so that only stragglers keep the loop going.
  bool is_ending_ = false;
  IdleSpin spin_;
};

}  // namespace leat::detail
