#include <algorithm>
#include <array>
#include <utility>

#include <leat/runtime/detail/barrier.hpp>
#include <leat/runtime/detail/lock.hpp>

#include "sync/spin.hpp"

namespace leat::detail {
namespace {

/// Wakes fibers of other threads, with one post to each loop. A loop that was woken for its first
/// fiber would otherwise often take this thread's core, run that fiber and sleep again, and so on
/// for every fiber.
void wake_by_loop(JobQueue fibers) noexcept {
  struct Batch {
    Home* home = nullptr;
    JobQueue jobs;
  };
  std::array<Batch, 32> batches;
  auto end = batches.begin();

  while (Job* job = fibers.pop()) {
    auto& fiber = static_cast<Fiber&>(*job);
    Home* const home = fiber.environment()->home;
    const auto batch =
        std::find_if(batches.begin(), end, [&](const Batch& each) { return each.home == home; });
    if (batch == batches.end()) {
      // There are more loops than batches.
      fiber.wake();
      continue;
    }
    if (batch == end) (end++)->home = home;
    fiber.step = Job::Step::resume;
    batch->jobs.push(fiber);
  }
  std::for_each(batches.begin(), end, [](Batch& batch) { batch.home->post_all(batch.jobs); });
}

}  // namespace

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

void Lock::enter_as_visitor() noexcept {
  shared_lock_.lock();
  const std::uint64_t owner = owner_.load(std::memory_order_relaxed);
  if (owner == shared || owner == unclaimed) return;
  former_owner_ = owner;
  take_from_owner(unclaimed);
}

void Lock::settle_owner() noexcept {
  if (owner_.load(std::memory_order_relaxed) == unclaimed) {
    // A former owner's tasks may still wait on it, and only that loop can wake them cheaply.
    const bool may_own = this_thread.home != nullptr && this_thread.id != 0 &&
                         (former_owner_ == unclaimed || former_owner_ == this_thread.id) &&
                         has_quick_barrier();
    owner_.store(may_own ? this_thread.id : shared, std::memory_order_relaxed);
  } else {
    take_from_owner(shared);
  }
}

void Lock::take_from_owner(std::uint64_t next) noexcept {
  // The barrier must follow this store and precede the loads of `inside_`, on this thread too.
  owner_.store(next, std::memory_order_seq_cst);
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
  if (to_wake.front() == to_wake.latest()) return static_cast<Fiber*>(to_wake.front())->wake();
  wake_by_loop(to_wake);
}

}  // namespace leat::detail
