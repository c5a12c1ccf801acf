#include "blocking/parker.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/on_exit.hpp>

#include "loop/loop.hpp"

namespace leat::detail {

void ThreadParker::wait(BlockedCall& call) noexcept {
  if ((sleep_until(woken_bit | interrupted_bit) & woken_bit) == 0) {
    call.cancel();
    // A call that was withdrawn has queued itself here. Otherwise it was served just in time.
    if (this_thread.ready.pop() != nullptr) {
      call.unwind();
      return;
    }
    sleep_until(woken_bit);
  }
  state_.fetch_and(~woken_bit, std::memory_order_relaxed);
}

std::uint32_t ThreadParker::sleep_until(std::uint32_t bits) noexcept {
  std::uint32_t state = 0;
  // Acquire, to see what the waker has put in the call.
  const auto arrived = [&] {
    return ((state = state_.load(std::memory_order_acquire)) & bits) != 0;
  };
  if (spin_.wait(arrived, [] {})) return state;
  // Relaxed: a waker changes this same word, so one of the two sees the other's bit.
  state_.fetch_or(asleep_bit, std::memory_order_relaxed);
  while (!arrived()) syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, state, nullptr);
  state_.fetch_and(~asleep_bit, std::memory_order_relaxed);
  return state;
}

// The thread may end as soon as the bit is set. The kernel only compares the address, so that does
// no harm here, as it would to a condition variable. Notifying one under its mutex would have the
// thread wake only to block again.
void ThreadParker::signal(std::uint32_t bit) noexcept {
  void* const address = &state_;
  // Release publishes the call's outcome.
  if ((state_.fetch_or(bit, std::memory_order_release) & asleep_bit) == 0) return;
  syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, 1);
}

bool blocking_is_cancelled() noexcept {
  return Parker::current != nullptr && Parker::current->interrupted();
}

void block_until_finished(std::string_view name, bool (*start)(void*), void* operation) {
  thread_local ThreadParker plain_thread;
  if (Parker::current == nullptr) refuse_on_loop_thread(name);
  Parker& parker = Parker::current != nullptr ? *Parker::current : plain_thread;
  if (parker.interrupted()) fail(Errc::cancelled, name);

  BlockedCall call(parker.home(), *parker.inherited);
  Fiber* const before = std::exchange(this_thread.fiber, &call);
  const OnExit restore([before] { this_thread.fiber = before; });
  if (start(operation)) return;
  parker.wait(call);
  if (call.withdrawn()) fail(Errc::cancelled, name);
}

}  // namespace leat::detail
