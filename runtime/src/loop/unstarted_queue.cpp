#include <leat/runtime/detail/unstarted_queue.hpp>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

/// A stream of new tasks must not keep an old one waiting for ever. But each old one that is
/// started opens another path through the tree, so this is done seldom.
constexpr unsigned ticks_between_oldest = 64;

/// The owner's barriers make a short task half as dear again. But the next thief must interrupt
/// every other loop to bring them back, so the more loops there are, the longer they stay.
constexpr Duration calm_time_for_a_loop = std::chrono::microseconds(8);

}  // namespace

void UnstartedQueue::make_room_and_push(RemoteChild& task) noexcept {
  deque_.make_room() ? push(task) : schedule(task);
}

void UnstartedQueue::announce(bool to_sleepers) noexcept {
  if (state_ == State::empty) {
    state_ = State::scheduled;
    this_thread.ready.push(*this);
  }
  // A loop counts itself as a sleeper before it tries to steal for the last time, and pushes use a
  // barrier from then on. So either it saw the task, or its count is seen here.
  if (!to_sleepers || loop_.cluster.sleepers.load(std::memory_order_seq_cst) == 0) return;
  for (const auto& loop : loop_.cluster.loops) {
    if (loop->inbox.interrupt_sleep()) return;
  }
}

void UnstartedQueue::run() noexcept {
  this_thread.budget = full_budget;
  while (turn_has_room()) {
    RemoteChild* const task = deque_.pop();
    if (task == nullptr) {
      state_ = State::empty;
      return;
    }
    if (!start(*task)) break;
  }
  if (starts_left_ > 0) {
    this_thread.ready.push(*this);
  } else {
    state_ = State::paused;
  }
}

void UnstartedQueue::schedule(RemoteChild& task) noexcept {
  task.claim(loop_);
  this_thread.ready.push(task);
}

void UnstartedQueue::schedule_all() noexcept {
  if (state_ == State::empty) return;
  while (RemoteChild* task = deque_.pop_oldest()) schedule(*task);
}

void UnstartedQueue::look_for_calm(TimePoint time) noexcept {
  const Cluster& cluster = loop_.cluster;
  next_look_ = time + calm_time_for_a_loop * std::ssize(cluster.loops);
  deque_.calm_down([&] {
    // Relaxed, since a sleeper takes the deque's lock after it has counted itself.
    return cluster.loops.size() == 1 ||
           (has_quick_barrier() && cluster.sleepers.load(std::memory_order_relaxed) == 0);
  });
}

void UnstartedQueue::tick() noexcept {
  if (state_ == State::empty || ++ticks_ % ticks_between_oldest != 0) return;
  if (RemoteChild* task = deque_.pop_oldest()) schedule(*task);
}

}  // namespace leat::detail
