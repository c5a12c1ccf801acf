#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include <leat/runtime/detail/barrier.hpp>

namespace leat::detail {
namespace {

bool membarrier(int command) noexcept {
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/// Set once the call has failed, as under a filter that the program may install at any time.
/// Relaxed is enough: a thread that has not seen that only causes one more slow barrier.
std::atomic<bool> membarrier_refused{false};

}  // namespace

bool register_for_barriers() noexcept {
  // This is quick while the process has one thread, and takes milliseconds after that.
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) return true;
  membarrier_refused.store(true, std::memory_order_relaxed);
  return false;
}

bool has_quick_barrier() noexcept {
  return !membarrier_refused.load(std::memory_order_relaxed);
}

void barrier_on_every_thread() noexcept {
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  membarrier_refused.store(true, std::memory_order_relaxed);
  // What relies on the barrier already must still get one. Each core drains its stores at the
  // latest when the scheduler's tick interrupts it, which is at least every 10 ms.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace leat::detail
