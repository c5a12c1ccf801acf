#include "loop/inbox.hpp"

#include <utility>

#include "sync/spin.hpp"

namespace leat::detail {

void Inbox::close() noexcept {
  Backoff backoff;
  // Acquire pairs with the release in `wake_driver`.
  while (wakes_done_.load(std::memory_order_acquire) != wakes_owed_) backoff.pause();
}

void Inbox::post_all(JobQueue jobs) noexcept {
  Job& oldest = *jobs.pop();
  Job* newest = &oldest;
  while (Job* job = jobs.pop()) job->next = std::exchange(newest, job);
  push(*newest, oldest);
}

void Inbox::push(Job& newest, Job& oldest) noexcept {
  const Job* const asleep = &asleep_;
  // Relaxed, here and when the exchange fails: the job on top is linked to, but never read.
  Job* top = top_.load(std::memory_order_relaxed);
  do {
    oldest.next = top == asleep ? nullptr : top;
    // Release publishes the job. Acquire pairs with `begin_sleep`, to see the driver.
  } while (!top_.compare_exchange_weak(top, &newest, std::memory_order_acq_rel,
                                       std::memory_order_relaxed));
  // Otherwise the loop may have run the job and be gone by now.
  if (top == asleep) wake_driver();
}

bool Inbox::interrupt_sleep() noexcept {
  Job* expected = &asleep_;
  // The load only spares the cache line, and `UnstartedQueue` says why it is not stale. Acquire
  // pairs with `begin_sleep`, to see the driver.
  if (top_.load(std::memory_order_relaxed) != expected ||
      !top_.compare_exchange_strong(expected, nullptr, std::memory_order_acquire)) {
    return false;
  }
  wake_driver();
  return true;
}

void Inbox::move_to(JobQueue& queue) noexcept {
  // Acquire pairs with every post since the last call, as each of those read the one before.
  Job* newest = top_.exchange(nullptr, std::memory_order_acquire);
  Job* oldest = nullptr;
  while (newest != nullptr) {
    Job* job = std::exchange(newest, newest->next);
    job->next = std::exchange(oldest, job);
  }
  while (oldest != nullptr) queue.push(*std::exchange(oldest, oldest->next));
}

bool Inbox::begin_sleep() noexcept {
  Job* expected = nullptr;
  // Release publishes the driver. A failure is followed by `move_to`, which acquires.
  return top_.compare_exchange_strong(expected, &asleep_, std::memory_order_release,
                                      std::memory_order_relaxed);
}

void Inbox::end_sleep() noexcept {
  Job* expected = &asleep_;
  // Relaxed: this publishes nothing, and jobs are read only after `move_to`.
  if (!top_.compare_exchange_strong(expected, nullptr, std::memory_order_relaxed)) ++wakes_owed_;
}

void Inbox::wake_driver() noexcept {
  driver_->wake();
  // Release, so that `close` knows that this thread is done with the driver.
  wakes_done_.fetch_add(1, std::memory_order_release);
}

}  // namespace leat::detail
