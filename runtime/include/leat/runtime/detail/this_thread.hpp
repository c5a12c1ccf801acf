#pragma once

#include <cstdint>

#include <leat/runtime/detail/compiler.hpp>
#include <leat/runtime/detail/home.hpp>
#include <leat/runtime/detail/job.hpp>

namespace leat::detail {

class Fiber;
class UnstartedQueue;

/// How many operations a fiber may finish before it must let the others have a turn.
inline constexpr int full_budget = 256;

/// The state that every operation touches. It is here and not in the loop to save a load.
struct ThreadState {
  /// What is left of the running fiber's turn. It is zero for a cancelled fiber, so that the fast
  /// path of an operation needs one test for both.
  int budget = 0;
  /// Whether what is being destroyed belongs to a task that was cancelled, or to one that failed.
  bool unwinding = false;
  bool failing = false;
  /// Null between slices, and in a job that is no fiber.
  Fiber* fiber = nullptr;
  /// The outermost group that the running branch has left with branches to start, if any.
  Group* postponed = nullptr;
  /// This thread's loop, and its tasks from `spawn_anywhere`. Null on a plain thread.
  Home* home = nullptr;
  UnstartedQueue* unstarted = nullptr;
  JobQueue ready;
  /// Calls nest on the thread's stack, so a turn also ends once they have come down to this.
  std::uintptr_t stack_limit = 0;
  /// Unique among all threads that ever ran a loop, and zero for the others.
  std::uint64_t id = 0;
};

// Not `initial-exec`, which can make `dlopen` fail. A program that links leat statically reaches it
// just as quickly without that.
[[gnu::visibility("default")]] inline constinit thread_local ThreadState this_thread;

/// False when the fiber must go through the run queue, or unwind, before it does more.
inline bool spend_budget(int cost = 1) noexcept {
  // Unsigned arithmetic makes Clang test the result's sign, and not compare the old value as well.
  this_thread.budget =
      static_cast<int>(static_cast<unsigned>(this_thread.budget) - static_cast<unsigned>(cost));
  return this_thread.budget >= 0;
}

/// `spend_budget`, for running a frame inside the caller.
[[gnu::always_inline]] inline bool spend_budget_on_call() noexcept {
  return stack_position() >= this_thread.stack_limit && spend_budget();
}

}  // namespace leat::detail
