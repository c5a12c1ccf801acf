#pragma once

// A fiber is a stack of task frames: what the loop schedules, and what cancellation stops.
//
// Invariants:
// - A fiber is running, or parked on one `Wait`, or in one queue. Only a fiber that waits for its
//   `Group` may be both parked and queued.
// - Whoever parks a fiber sees to it that exactly one of `wake` and `abort` follows.
// - Only the fiber's own thread touches it, apart from `wake` and `wake_to_unwind`. Others may
//   read its environment only while it is parked, since a fiber that runs can change that.
// - Frames are resumed and destroyed by a loop over the stack, never by recursion.

#include <coroutine>
#include <source_location>
#include <string_view>

#include <leat/runtime/detail/home.hpp>
#include <leat/runtime/detail/job.hpp>
#include <leat/runtime/detail/list.hpp>
#include <leat/runtime/detail/packed_place.hpp>
#include <leat/runtime/detail/stack_entry.hpp>
#include <leat/runtime/detail/this_thread.hpp>

namespace leat::detail {

/// What a parked fiber waits for.
class Wait {
 public:
  /// Who ends a wait. `simulate` sees a deadlock only once no other thread is expected to.
  enum class EndedBy { task, either, other_thread };

  /// Asks for the wait to end early; called at most once, on the fiber's thread. If the operation
  /// takes no effect the fiber is aborted, now or later. Otherwise it is woken as usual.
  virtual void cancel(Fiber& fiber) noexcept = 0;
  /// Completes "waits for ...". Call it, and read the text, under a `Pin` on `text_owner`.
  [[nodiscard]] virtual std::string_view describe() const noexcept = 0;
  /// The wait list that the text lasts as long as, or null if it is a literal. Another thread may
  /// end the wait and destroy that list at any time.
  [[nodiscard]] virtual const void* text_owner() const noexcept { return nullptr; }
  /// The fibers that are waited for, if that is what this is.
  virtual Group* as_group() noexcept { return nullptr; }
  [[nodiscard]] virtual EndedBy ended_by() const noexcept { return EndedBy::task; }

 protected:
  ~Wait() = default;
};

/// A base of its own, so that it fits the padding at the end of `Job`.
struct FiberHeader {
  bool cancelled_;
  PackedPlace spawned_at_;
};

/// `Job::run` starts a fiber. The list node links it among the members of its group.
class Fiber : public Job, FiberHeader, public ListNode {
 public:
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  void park(Wait& wait) noexcept { wait_ = &wait; }
  /// Takes `park` back, for a fiber that is still running.
  void unpark() noexcept { wait_ = nullptr; }

  /// Queues the fiber to go on. Only from its own thread.
  void schedule() noexcept { enqueue(Step::resume); }
  /// Queues the fiber to be unwound. Only from its own thread, and only if it is cancelled.
  void abort() noexcept { enqueue(Step::unwind); }

  /// `schedule`, from any thread. The fiber may be gone by the time this returns.
  void wake() noexcept {
    if (is_parked_here()) [[likely]] {
      schedule();
    } else {
      step = Step::resume;
      home()->post(*this);
    }
  }

  /// `abort`, from any thread. The fiber may be gone by the time this returns.
  void wake_to_unwind() noexcept {
    if (is_parked_here()) return abort();
    step = Step::unwind;
    home()->post(*this);
  }

  /// Makes the fiber stop at its present or next operation.
  void cancel() noexcept;
  /// `cancel`, from the thread of the fiber's group.
  virtual void request_cancel() noexcept { cancel(); }

  [[nodiscard]] const FiberEnvironment* environment() const noexcept { return environment_; }
  [[nodiscard]] Group* group() const noexcept { return environment_->group; }
  [[nodiscard]] const TaskContext* context() const noexcept { return environment_->context; }
  /// Empty for a fiber that no `spawn` made.
  [[nodiscard]] std::source_location spawned_at() const noexcept { return spawned_at_.get(); }
  /// Whether it may run on another loop than its group's, which then must not look into it.
  [[nodiscard]] virtual bool may_be_remote() const noexcept { return false; }

  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }
  /// Whether it runs on this thread. For the thread of its group.
  [[nodiscard]] virtual bool is_local() const noexcept { return home() == this_thread.home; }
  /// The same for any thread, but only while it is parked.
  [[nodiscard]] bool is_parked_here() const noexcept { return home() == this_thread.home; }
  [[nodiscard]] Wait* wait() const noexcept { return wait_; }
  [[nodiscard]] StackEntry* top() const noexcept { return top_; }

  /// `frame` is the fiber's from here on, and frees itself when it ends.
  void push(StackEntry& entry, StackEntry::Frame frame) noexcept {
    entry.link(frame, top_);
    top_ = &entry;
  }

  void push_root(StackEntry& entry, StackEntry::Frame frame) noexcept {
    entry.link(frame, nullptr);
    top_ = &entry;
  }

  /// For the innermost frame, as it returns or yields.
  void pop() noexcept { top_ = top_->caller_; }

  /// For the running frame, as an exception leaves it and before it calls `pop`. It sets
  /// `this_thread.failing` for the frame's parameters, and whoever resumed the frame clears that.
  static void fail_top() noexcept;

  /// Queues the running fiber, whose turn has no room for the call on top of its stack.
  static void put_off_call() noexcept;

  /// Runs frames until one suspends or none is left. Called by the loop.
  void resume() noexcept {
    take_turn();
    while (top_ != nullptr) {
      const StackEntry* const caller = top_->caller_;
      top_->frame().resume();
      if (top_ != caller) return;
      this_thread.failing = false;
    }
    end(Ending::finished);
  }

  /// Destroys the frames, innermost first. Called by the loop.
  void unwind() noexcept;

  /// Gives the turn to the group that the fiber waits for. Called by the loop.
  void run_group() noexcept;

 protected:
  enum class Ending : bool { finished, unwound };

  /// The root of a task tree, on this thread's loop if it has one.
  Fiber() noexcept
      : Fiber(this_thread.home != nullptr ? this_thread.home->root_environment() : no_environment) {
  }
  explicit Fiber(const FiberEnvironment& environment, PackedPlace spawned_at = {},
                 Step first = Step::run) noexcept
      : Job(first), FiberHeader{false, spawned_at}, ListNode(Unset{}), environment_(&environment) {}
  ~Fiber() = default;

  /// Called once the stack is empty. May destroy the fiber.
  virtual void end(Ending ending) noexcept = 0;

  /// Makes this the running fiber, with a new budget.
  void take_turn() noexcept {
    wait_ = nullptr;
    this_thread.fiber = this;
    this_thread.budget = cancelled_ ? 0 : full_budget;
  }

  /// The same for a fiber that is not cancelled, and starts with `push_root`.
  void take_first_turn() noexcept {
    this_thread.fiber = this;
    this_thread.budget = full_budget;
  }

  [[nodiscard]] Home* home() const noexcept { return environment_->home; }
  /// Only while it has no frames.
  void set_environment(const FiberEnvironment& environment) noexcept {
    environment_ = &environment;
  }

 private:
  friend class ContextChange;
  friend Group;

  /// Queues the fiber for `run_group`, and leaves it parked.
  void schedule_group() noexcept {
    step = Step::run_group;
    this_thread.ready.push(*this);
  }

  void enqueue(Step next_step) noexcept {
    wait_ = nullptr;
    step = next_step;
    this_thread.ready.push(*this);
  }

  const FiberEnvironment* environment_;
  StackEntry* top_ = nullptr;
  Wait* wait_ = nullptr;
};

inline void run_job(Job& job) noexcept {
  if (job.step == Job::Step::resume) [[likely]] {
    static_cast<Fiber&>(job).resume();
  } else if (job.step == Job::Step::start) [[likely]] {
    job.run();
  } else if (job.step == Job::Step::run) {
    this_thread.fiber = nullptr;
    job.run();
  } else if (job.step == Job::Step::run_group) {
    static_cast<Fiber&>(job).run_group();
  } else {
    static_cast<Fiber&>(job).unwind();
  }
}

inline Fiber& this_fiber() noexcept {
  return *this_thread.fiber;
}

}  // namespace leat::detail
