#pragma once

#include <atomic>
#include <cstddef>

#include <leat/runtime/detail/ring.hpp>
#include <leat/runtime/detail/spin_lock.hpp>
#include <leat/runtime/detail/traveller.hpp>

namespace leat::detail {

/// The tasks from `spawn_anywhere` that no loop has started. Their own loop takes the newest, which
/// walks a tree of tasks depth first and so keeps few of them alive. Others take the oldest, which
/// tends to be the largest piece of work.
class alignas(64) UnstartedQueue {
 public:
  enum class End : bool { oldest, newest };

  /// Only a hint, unless `lock` is held.
  [[nodiscard]] bool empty() const noexcept { return empty_.load(std::memory_order_relaxed); }

  /// False if there is no memory for it.
  [[gnu::always_inline]] bool push(Traveller& task) noexcept {
    const SpinLock::Held held(lock);
    try {
      tasks_.push(&task);
    } catch (const std::bad_alloc&) {
      return false;
    }
    empty_.store(false, std::memory_order_relaxed);
    return true;
  }

  /// Gives a task to `taker`, or returns null.
  Traveller* take(End end, Home& taker) noexcept {
    const SpinLock::Held held(lock);
    if (tasks_.empty()) return nullptr;
    Traveller* const task = end == End::oldest ? tasks_.front() : tasks_.back();
    end == End::oldest ? tasks_.pop() : tasks_.pop_back();
    empty_.store(tasks_.empty(), std::memory_order_relaxed);
    task->claim(taker);
    return task;
  }

  SpinLock lock;

 private:
  Ring<Traveller*> tasks_;
  std::atomic<bool> empty_{true};
};

}  // namespace leat::detail
