#include "loop/unstarted_queue.hpp"

#include <leat/runtime/task.hpp>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

/// A stream of new tasks must not keep an old one waiting for ever. But each old one that is
/// started opens another path through the tree, so this is done seldom.
constexpr unsigned ticks_between_oldest = 64;

/// A task that starts inside another job counts as a job of the slice all the same, so that a run
/// of slow ones does not make timers late.
bool turn_has_room() noexcept {
  return this_thread.budget >= call_cost && this_thread.jobs_left > 0;
}

}  // namespace

void UnstartedQueue::push(RemoteChild& task) noexcept {
  using Pushed = WorkDeque<RemoteChild>::Pushed;
  const Pushed pushed = deque_.push(task);
  if (pushed == Pushed::no_memory) [[unlikely]] {
    schedule(task);
    return;
  }
  if (!scheduled_) {
    scheduled_ = true;
    this_thread.ready.push(*this);
  }
  if (pushed == Pushed::with_barrier) wake_a_sleeper();
}

// A loop counts itself as a sleeper before it tries to steal for the last time, and pushes use a
// barrier from then on. So either it saw the task, or its count is seen here.
void UnstartedQueue::wake_a_sleeper() noexcept {
  if (loop_.cluster.sleepers.load(std::memory_order_seq_cst) == 0) return;
  for (const auto& loop : loop_.cluster.loops) {
    if (loop->inbox.interrupt_sleep()) return;
  }
}

void UnstartedQueue::start_members_of(const Group& group) noexcept {
  Fiber* const caller = this_thread.fiber;
  // A stolen task is freed on this loop, after which the deque is seen without it.
  while (turn_has_room() && !deque_.looks_empty() && deque_.newest()->group() == &group) {
    RemoteChild* const task = deque_.pop();
    if (task == nullptr || !start(*task)) break;
  }
  this_thread.fiber = caller;
}

void UnstartedQueue::run() noexcept {
  this_thread.budget = full_budget;
  RemoteChild* task = deque_.pop();
  while (task != nullptr && start(*task) && turn_has_room()) task = deque_.pop();
  scheduled_ = task != nullptr;
  if (scheduled_) this_thread.ready.push(*this);
}

/// False if that has put something in the run queue. It then goes before any further task, or a
/// tree of tasks that yield would be walked breadth first.
bool UnstartedQueue::start(RemoteChild& task) noexcept {
  if (task.cancelled()) [[unlikely]] {
    schedule(task);
    return false;
  }
  const Job* const last_in_line = this_thread.ready.last();
  --this_thread.jobs_left;
  task.claim(loop_);
  this_thread.fiber = &task;
  task.start();
  return this_thread.ready.last() == last_in_line;
}

void UnstartedQueue::schedule(RemoteChild& task) noexcept {
  task.claim(loop_);
  this_thread.ready.push(task);
}

void UnstartedQueue::schedule_all() noexcept {
  if (!scheduled_) return;
  while (RemoteChild* task = deque_.pop_oldest()) schedule(*task);
}

void UnstartedQueue::tick() noexcept {
  if (!scheduled_) return;
  const Cluster& cluster = loop_.cluster;
  deque_.calm_down([&] {
    // Relaxed, since a sleeper takes the deque's lock after it has counted itself.
    return cluster.loops.size() == 1 ||
           (has_quick_barrier() && cluster.sleepers.load(std::memory_order_relaxed) == 0);
  });
  if (++ticks_ % ticks_between_oldest != 0) return;
  if (RemoteChild* task = deque_.pop_oldest()) schedule(*task);
}

}  // namespace leat::detail
