#pragma once

// The tasks from `spawn_anywhere` that no loop has started. Their own loop takes the newest, which
// walks a tree of tasks depth first and so keeps few of them alive. Other loops take the oldest,
// which tends to be the largest piece of work.
//
// While there are any, the queue is itself one job in its loop's run queue, so they get a fair
// share of a busy loop.

#include <cstdint>

#include <leat/runtime/detail/remote_child.hpp>
#include <leat/runtime/detail/work_deque.hpp>

namespace leat::detail {

class Loop;

class UnstartedQueue final : Job {
 public:
  explicit UnstartedQueue(Loop& loop) noexcept : loop_(loop) {}

  // For its own loop.
  /// Adds `task` to its group, which is on this loop, and keeps it for whichever loop is first.
  [[gnu::always_inline]] void offer(RemoteChild& task) noexcept {
    task.join_group();
    if (!deque_.has_room()) [[unlikely]] {
      return make_room_and_push(task);
    }
    push(task);
  }
  /// Starts the newest tasks inside this call, as long as they belong to `group`. The caller must
  /// then set `this_thread.fiber` again.
  [[gnu::always_inline]] static void start_members_of(const Group& group) noexcept {
    while (in_register(group).has_listed() && this_thread.unstarted->start_member_of(group)) {
    }
  }
  /// Says how many tasks may start until the next call. Those start inside other jobs, so without
  /// a limit a run of slow ones would make timers late.
  void allow_starts(int count) noexcept {
    starts_left_ = count;
    if (state_ != State::paused) return;
    state_ = State::scheduled;
    this_thread.ready.push(*this);
  }
  /// To be called after each slice. It stops paying for barriers once the thieves have gone.
  void calm_down(TimePoint time) noexcept {
    if (state_ != State::empty && deque_.is_contended() && time >= next_look_) look_for_calm(time);
  }
  /// To be called about every 100 µs while the loop is busy.
  void tick() noexcept;
  /// Moves every task to the run queue.
  void schedule_all() noexcept;
  void shrink() noexcept { deque_.shrink(); }
  SpinLock::Held stop_thieves() noexcept { return deque_.stop_thieves(); }

  // For other loops.
  [[nodiscard]] bool looks_empty() const noexcept { return deque_.looks_empty(); }
  /// Gives a task to `thief`, or returns null.
  RemoteChild* steal(Home& thief) noexcept {
    return deque_.steal([&](RemoteChild& task) { task.claim(thief); });
  }

 private:
  enum class State : std::uint8_t {
    empty,
    /// This job is in the run queue, or is running.
    scheduled,
    /// It waits for `allow_starts`.
    paused,
  };

  [[nodiscard]] bool turn_has_room() const noexcept {
    return this_thread.budget > 0 && starts_left_ > 0;
  }

  [[gnu::always_inline]] void push(RemoteChild& task) noexcept {
    const bool used_barrier = deque_.push(task);
    if (used_barrier || state_ == State::empty) [[unlikely]] {
      announce(used_barrier);
    }
  }

  /// False if no further task is to start now.
  [[gnu::always_inline]] bool start_member_of(const Group& group) noexcept {
    if (!turn_has_room()) return false;
    // A stolen task is freed on this loop, after which the deque is seen without it.
    RemoteChild* const task =
        deque_.pop_if([&](const RemoteChild& newest) { return newest.belongs_to(group); });
    return task != nullptr && start(*task);
  }

  /// False if that has put something in the run queue. It then goes before any further task, or a
  /// tree of tasks that yield would be walked breadth first.
  [[gnu::always_inline]] bool start(RemoteChild& task) noexcept {
    if (task.cancelled()) [[unlikely]] {
      schedule(task);
      return false;
    }
    const Job* const last_in_line = this_thread.ready.latest();
    --starts_left_;
    this_thread.fiber = &task;
    task.claim(*this_thread.home);
    task.start();
    return this_thread.ready.latest() == last_in_line;
  }

  [[gnu::noinline]] void make_room_and_push(RemoteChild& task) noexcept;
  [[gnu::noinline]] void announce(bool to_sleepers) noexcept;
  [[gnu::noinline]] void look_for_calm(TimePoint time) noexcept;
  void run() noexcept override;
  void schedule(RemoteChild& task) noexcept;

  Loop& loop_;
  State state_ = State::empty;
  int starts_left_ = 0;
  unsigned ticks_ = 0;
  TimePoint next_look_;
  WorkDeque<RemoteChild> deque_;
};

}  // namespace leat::detail
