#pragma once

// The one list of waiters behind channels, locks and stages.
//
// Waiters are served in order, and by hand-off: whoever ends a wait completes the waiter's
// operation first, under the lock. So a waiter is either in the list, and has had no effect, or out
// of it, and has its result. Cancelling cannot fall between the two, and so loses nothing.

#include <atomic>
#include <cstddef>
#include <string_view>

#include <leat/runtime/detail/lock.hpp>

namespace leat::detail {

class WaitListBase;

/// Keeps a list from being destroyed, if a wait on it has still not ended once this has been made.
/// The list may be gone already, and is not touched.
class Pin : public ListNode {
 public:
  explicit Pin(const void* list) noexcept;
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  static bool is_on(const void* list) noexcept;

 private:
  const void* list_;
};

/// The base of an operation that may wait in a list.
class Waiter : public Wait, public ListNode {
 public:
  /// Most operations never wait, so the members are set only when one does.
  Waiter() noexcept : ListNode(Unset{}) {}
  /// Operations move only before they start, when there is nothing to carry over.
  Waiter(Waiter&& /*other*/) noexcept : Waiter() {}
  Waiter& operator=(Waiter&&) = delete;

  /// Only while it waits.
  [[nodiscard]] Fiber& fiber() const noexcept { return *fiber_; }

 protected:
  ~Waiter() = default;

  /// Called under the lock, when cancellation has taken the waiter out of its list.
  virtual void withdrawn() noexcept {}

  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;
  [[nodiscard]] const void* text_owner() const noexcept override { return list(); }

 private:
  friend WaitListBase;

  // It is only a hint until the lock is held, so relaxed is enough.
  [[nodiscard]] WaitListBase* list() const noexcept {
    return std::atomic_ref(list_).load(std::memory_order_relaxed);
  }
  void set_list(WaitListBase* list) noexcept {
    std::atomic_ref(list_).store(list, std::memory_order_relaxed);
  }

  Fiber* fiber_;
  /// Null once served, since the list may be gone by the time the fiber is cancelled.
  mutable WaitListBase* list_;
};

/// Every call needs the lock to be held.
class WaitListBase {
 public:
  /// `what` completes "waits for ...", and outlives the list.
  WaitListBase(Lock& lock, std::string_view what) noexcept : lock_(lock), what_(what) {}

  /// The lock must not be held: this may wait for a pin whose holder is about to take it.
  ~WaitListBase() {
    if (lock_.is_shared()) outlast_pins();
  }

  [[nodiscard]] bool empty() const noexcept { return waiters_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Parks the running fiber as `waiter`, at the back.
  void park(Waiter& waiter) noexcept {
    waiter.fiber_ = &this_fiber();
    waiter.fiber_->park(waiter);
    link(waiter);
  }

  /// Ends the wait of one whose operation has been completed. It must not be touched afterwards.
  [[gnu::always_inline]] void wake(Waiter& waiter) noexcept {
    unlink(waiter);
    lock_.wake(*waiter.fiber_);
  }

  /// `wake`, for the one that has waited longest.
  [[gnu::always_inline]] void wake_front() noexcept {
    Waiter& waiter = waiters_.pop_front();
    waiter.set_list(nullptr);
    --size_;
    lock_.wake(*waiter.fiber_);
  }

  /// Takes a waiter out and leaves its fiber parked, for the caller to deal with.
  void remove(Waiter& waiter) noexcept { unlink(waiter); }

  void wake_all() noexcept {
    while (!empty()) wake_front();
  }

 protected:
  List<Waiter> waiters_;

 private:
  friend Waiter;

  void outlast_pins() const noexcept;

  void link(Waiter& waiter) noexcept {
    waiter.set_list(this);
    waiters_.push_back(waiter);
    ++size_;
  }

  void unlink(Waiter& waiter) noexcept {
    waiter.set_list(nullptr);
    waiter.unlink();
    --size_;
  }

  std::size_t size_ = 0;
  Lock& lock_;
  std::string_view what_;
};

template <class W = Waiter>
class WaitList : public WaitListBase {
 public:
  using WaitListBase::WaitListBase;

  W& front() noexcept { return static_cast<W&>(waiters_.front()); }
  W& back() noexcept { return static_cast<W&>(waiters_.back()); }

  /// The first waiter that `matches`, or null.
  template <class Predicate>
  W* find(Predicate matches) {
    for (Waiter& waiter : waiters_) {
      if (matches(static_cast<W&>(waiter))) return &static_cast<W&>(waiter);
    }
    return nullptr;
  }
};

}  // namespace leat::detail
