#include <utility>

#include <leat/runtime/detail/lock.hpp>

#include "sync/barrier.hpp"
#include "sync/spin.hpp"

namespace leat::detail {

void allow_owning_locks() noexcept {
  static std::atomic<std::uint64_t> last_id{0};
  if (this_thread.id == 0 && register_for_barriers()) {
    // Relaxed, since the ids need only differ.
    this_thread.id = last_id.fetch_add(1, std::memory_order_relaxed) + 1;
  }
}

void Lock::enter_shared() noexcept {
  // `owner_` changes only under this, so the accesses here and in `settle_owner` are relaxed.
  shared_lock_.lock();
  if (owner_.load(std::memory_order_relaxed) != shared) [[unlikely]] {
    settle_owner();
  }
}

void Lock::settle_owner() noexcept {
  if (owner_.load(std::memory_order_relaxed) == unclaimed) {
    const bool may_own = this_thread.home != nullptr && this_thread.id != 0 && has_quick_barrier();
    owner_.store(may_own ? this_thread.id : shared, std::memory_order_relaxed);
    return;
  }
  // The barrier must follow this store and precede the loads of `inside_`, on this thread too.
  owner_.store(shared, std::memory_order_seq_cst);
  barrier_on_every_thread();
  Backoff backoff;
  // Acquire, to see what the owner did the last time it was inside.
  while (inside_.load(std::memory_order_acquire)) backoff.pause();
}

void Lock::leave_shared() noexcept {
  if (to_wake_.empty()) {
    shared_lock_.unlock();
    return;
  }
  JobQueue to_wake = std::exchange(to_wake_, {});
  shared_lock_.unlock();
  while (Job* fiber = to_wake.pop()) static_cast<Fiber*>(fiber)->wake();
}

}  // namespace leat::detail
