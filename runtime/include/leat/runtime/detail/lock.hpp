#pragma once

// The one lock behind every queue. Most queues are only ever used by one loop, so the first loop to
// take a lock becomes its owner and enters with plain stores. When another thread shows up it
// revokes that, once and for good, and from then on this is a spin lock.
//
// The owner writes `inside_` and then reads `owner_`. A revoker writes `owner_` and then reads
// `inside_`. One of them must see the other's write, which takes a full barrier on both sides. The
// revoker pays for both: `membarrier` runs one on every thread of the process. Where the kernel
// refuses that call, no lock is ever owned.
//
// A thread that only looks, such as one that reads statistics, may be a visitor. It revokes too,
// but the owner can claim the lock again afterwards.
//
// Sections are short, never suspend, and never take the same lock again.
//
// tests/models/lock.pml is a model of this.

#include <atomic>
#include <cstdint>

#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/detail/spin_lock.hpp>

namespace leat::detail {

class Lock {
 public:
  /// For a lock that is known to be used by several threads, which saves revoking it.
  struct Shared {};

  Lock() = default;
  explicit Lock(Shared /*tag*/) noexcept : owner_(shared) {}

  /// Wakes `fiber`; the lock must be held. One on another thread could destroy the lock as soon as
  /// it runs, so it is woken only after the release.
  [[gnu::always_inline]] void wake(Fiber& fiber) noexcept {
    if (fiber.is_parked_here()) [[likely]] {
      fiber.schedule();
    } else {
      to_wake_.push(fiber);
    }
  }

  /// False if at most one thread has ever taken it.
  [[nodiscard]] bool is_shared() const noexcept {
    return owner_.load(std::memory_order_relaxed) == shared;
  }

 private:
  friend class Guard;
  friend class OwnerGuard;
  friend class VisitorGuard;

  static constexpr std::uint64_t unclaimed = UINT64_MAX;
  static constexpr std::uint64_t shared = UINT64_MAX - 1;

  // Relaxed is enough: while the owner is this thread, no other has touched the guarded data.
  [[nodiscard]] bool owned_by(std::uint64_t id) const noexcept {
    return owner_.load(std::memory_order_relaxed) == id;
  }

  [[gnu::always_inline]] bool enter_as_owner() noexcept {
    const std::uint64_t id = this_thread.id;
    if (!owned_by(id)) [[unlikely]] {
      return false;
    }
    inside_.store(true, std::memory_order_relaxed);
    // Only the compiler is held back here. A revoker supplies the processor's barrier.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (owned_by(id)) [[likely]] {
      return true;
    }
    leave_as_owner();
    return false;
  }

  // Release, so that a revoker who sees this also sees what the owner did inside.
  void leave_as_owner() noexcept { inside_.store(false, std::memory_order_release); }

  void enter_shared() noexcept;
  void leave_shared() noexcept;
  void enter_as_visitor() noexcept;
  void settle_owner() noexcept;
  void take_from_owner(std::uint64_t next) noexcept;

  std::atomic<std::uint64_t> owner_{unclaimed};
  std::atomic<bool> inside_{false};
  SpinLock shared_lock_;
  /// The owner that a visitor took it from, which alone may claim it again. Under `shared_lock_`.
  std::uint64_t former_owner_ = unclaimed;
  /// Always empty while the lock is owned, since every waiter is then the owner's.
  JobQueue to_wake_;
};

/// Holds a `Lock` for its lifetime.
class [[nodiscard]] Guard {
 public:
  [[gnu::always_inline]] explicit Guard(Lock& lock) noexcept
      : lock_(lock), as_owner_(lock.enter_as_owner()) {
    if (!as_owner_) [[unlikely]] {
      lock_.enter_shared();
    }
  }

  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  ~Guard() {
    if (as_owner_) [[likely]] {
      lock_.leave_as_owner();
    } else {
      lock_.leave_shared();
    }
  }

 private:
  Lock& lock_;
  bool as_owner_;
};

/// Holds a `Lock` if this thread owns it, for a caller that has a better way when it does not.
class [[nodiscard]] OwnerGuard {
 public:
  [[gnu::always_inline]] explicit OwnerGuard(Lock& lock) noexcept
      : lock_(lock), held_(lock.enter_as_owner()) {}
  OwnerGuard(const OwnerGuard&) = delete;
  OwnerGuard& operator=(const OwnerGuard&) = delete;

  ~OwnerGuard() {
    if (held_) lock_.leave_as_owner();
  }

  [[nodiscard]] bool held() const noexcept { return held_; }

 private:
  Lock& lock_;
  bool held_;
};

/// Holds a `Lock` without making it shared. Its holder must not wake, park or cancel a fiber.
class [[nodiscard]] VisitorGuard {
 public:
  explicit VisitorGuard(Lock& lock) noexcept : lock_(lock), as_owner_(lock.enter_as_owner()) {
    if (!as_owner_) lock_.enter_as_visitor();
  }
  VisitorGuard(const VisitorGuard&) = delete;
  VisitorGuard& operator=(const VisitorGuard&) = delete;
  ~VisitorGuard() { as_owner_ ? lock_.leave_as_owner() : lock_.leave_shared(); }

 private:
  Lock& lock_;
  bool as_owner_;
};

/// Lets this thread own locks, if the kernel can revoke them.
void allow_owning_locks() noexcept;

}  // namespace leat::detail
