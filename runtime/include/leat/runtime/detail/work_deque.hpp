#pragma once

// A deque whose owner pushes and pops at the tail without a lock, while thieves take from the head
// under one. It follows the THE protocol of Cilk-5 (Frigo, Leiserson and Randall, 1998).
//
// The owner lowers `tail_` and then reads `head_`. A thief raises `head_` and then reads `tail_`.
// If they are after the same item, one of them must see the other's write, which takes a full
// barrier on both sides. Most of the time there is no thief, so the owner pays for its barrier only
// while `contended_` is set. The thief that sets it runs a barrier on every thread, for the sake of
// a push or pop that read the flag just before.
//
// tests/models/work_deque.pml is a model of this.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

#include <leat/runtime/detail/barrier.hpp>
#include <leat/runtime/detail/spin_lock.hpp>

namespace leat::detail {

template <class T>
class alignas(64) WorkDeque {
 public:
  /// Only a hint, which may be wrong either way while a thief is at work.
  [[nodiscard]] bool looks_empty() const noexcept {
    return head_.load(std::memory_order_relaxed) >= tail_.load(std::memory_order_relaxed);
  }

  /// No item is stolen for as long as the result is kept.
  SpinLock::Held stop_thieves() noexcept { return SpinLock::Held(lock_); }

  // For the owner.

  /// False if `make_room` must come before the next push.
  [[nodiscard]] bool has_room() const noexcept {
    return tail_.load(std::memory_order_relaxed) < capacity_;
  }

  /// Moves the items to the front of the array, or of a larger one if they fill half of it.
  /// False if there is no memory for that.
  bool make_room() noexcept {
    std::vector<T*> larger;
    const std::int64_t count =
        tail_.load(std::memory_order_relaxed) - head_.load(std::memory_order_relaxed);
    try {
      // While a thief is at work, the count may be one short.
      if (2 * (count + 1) >= capacity_) larger.resize(std::max<std::size_t>(64, 2 * slots_.size()));
    } catch (const std::bad_alloc&) {
      return false;
    }
    const SpinLock::Held held(lock_);
    const std::int64_t head = head_.load(std::memory_order_relaxed);
    const std::int64_t tail = tail_.load(std::memory_order_relaxed);
    std::copy(slots_.begin() + head, slots_.begin() + tail,
              larger.empty() ? slots_.begin() : larger.begin());
    if (!larger.empty()) slots_.swap(larger);
    start_at_front(tail - head);
    return true;
  }

  /// Only if there is room. True if a barrier followed, so that the owner will see a thief that has
  /// announced its sleep. Otherwise no thief is about, and one that comes will see the item.
  bool push(T& item) noexcept {
    const std::int64_t tail = tail_.load(std::memory_order_relaxed);
    slot(tail) = &item;
    return publish_tail(tail + 1);
  }

  /// Takes the newest item. Null means that the deque really is empty.
  T* pop() noexcept {
    const std::int64_t last = tail_.load(std::memory_order_relaxed) - 1;
    return take_last(last) ? slot(last) : nullptr;
  }

  /// Takes the newest item if it is `wanted`, which may be asked about one that a thief is taking.
  /// It may miss an item while a thief is at work.
  template <class Predicate>
  T* pop_if(Predicate wanted) noexcept {
    const std::int64_t last = tail_.load(std::memory_order_relaxed) - 1;
    if (head_.load(std::memory_order_relaxed) > last) return nullptr;
    T* const item = slot(last);
    return wanted(*item) && take_last(last) ? item : nullptr;
  }

  /// Takes the oldest item, or gives null.
  T* pop_oldest() noexcept {
    const SpinLock::Held held(lock_);
    return take_head();
  }

  [[nodiscard]] bool is_contended() const noexcept {
    return contended_.load(std::memory_order_relaxed);
  }

  /// Stops paying for barriers, if no thief has come since the last call and `nobody_waits()`,
  /// which is asked under the lock.
  template <class NobodyWaits>
  void calm_down(NobodyWaits nobody_waits) noexcept {
    if (!is_contended()) return;
    const SpinLock::Held held(lock_);
    if (!std::exchange(visited_, false) && nobody_waits()) {
      contended_.store(false, std::memory_order_relaxed);
    }
  }

  /// Gives back the memory of a deque that has grown and is empty again.
  void shrink() noexcept {
    const SpinLock::Held held(lock_);
    if (!looks_empty()) return;
    slots_ = std::vector<T*>();
    start_at_front(0);
  }

  // For any other thread.

  /// Takes the oldest item, and calls `claim(item)` before the lock is released. Null if there is
  /// none, and then every push uses a barrier until the owner has calmed down.
  template <class Claim>
  T* steal(Claim claim) noexcept {
    const SpinLock::Held held(lock_);
    visited_ = true;
    if (!contended_.load(std::memory_order_relaxed)) {
      contended_.store(true, std::memory_order_seq_cst);
      barrier_on_every_thread();
    }
    T* const item = take_head();
    if (item != nullptr) claim(*item);
    return item;
  }

 private:
  T*& slot(std::int64_t index) noexcept { return slots_[static_cast<std::size_t>(index)]; }

  /// Needs the lock.
  void start_at_front(std::int64_t count) noexcept {
    head_.store(0, std::memory_order_relaxed);
    tail_.store(count, std::memory_order_relaxed);
    capacity_ = std::ssize(slots_);
  }

  /// True if it used a barrier.
  bool publish_tail(std::int64_t tail) noexcept {
    // Release publishes the items.
    tail_.store(tail, std::memory_order_release);
    // Only the compiler is held back here. A first thief supplies the processor's barrier.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!contended_.load(std::memory_order_relaxed)) [[likely]] {
      return false;
    }
    // A store and not a fence, which TSan would not understand.
    tail_.store(tail, std::memory_order_seq_cst);
    return true;
  }

  bool take_last(std::int64_t last) noexcept {
    publish_tail(last);
    return head_.load(std::memory_order_seq_cst) <= last || take_last_under_lock(last);
  }

  // A thief may be about to give up, and only the lock tells.
  [[gnu::noinline, gnu::cold]] bool take_last_under_lock(std::int64_t last) noexcept {
    const SpinLock::Held held(lock_);
    if (head_.load(std::memory_order_relaxed) <= last) return true;
    tail_.store(last + 1, std::memory_order_release);
    return false;
  }

  T* take_head() noexcept {
    const std::int64_t head = head_.load(std::memory_order_relaxed);
    head_.store(head + 1, std::memory_order_seq_cst);
    if (head < tail_.load(std::memory_order_seq_cst)) return slot(head);
    head_.store(head, std::memory_order_release);
    return nullptr;
  }

  std::atomic<std::int64_t> head_{0};
  std::atomic<std::int64_t> tail_{0};
  /// The owner changes these two under the lock. It is no ring, since steals are rare, and moving
  /// the items back now and then costs less than wrapping every index.
  std::vector<T*> slots_;
  std::int64_t capacity_ = 0;
  /// Changed under the lock. It starts set, so that a program which never pushes costs its idle
  /// loops no barrier on every thread.
  std::atomic<bool> contended_{true};
  bool visited_ = false;
  SpinLock lock_;
};

}  // namespace leat::detail
