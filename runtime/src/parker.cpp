#include "parker.hpp"

#include <utility>

#include <leat/runtime/detail/block_on.hpp>

#include "loop.hpp"

namespace leat::detail {
namespace {

/// Makes a fiber the running one, for its own lifetime.
class Running {
 public:
  explicit Running(Fiber& fiber) noexcept : before_(std::exchange(this_thread.fiber, &fiber)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { this_thread.fiber = before_; }

 private:
  Fiber* before_;
};

}  // namespace

void ThreadParker::wait(BlockedCall& call) noexcept {
  std::unique_lock guard(mutex_);
  changed_.wait(guard, [&] { return woken_ || interrupted(); });
  if (!woken_) {
    guard.unlock();
    call.cancel();
    // A call that was withdrawn has queued itself here. Otherwise it was served just in time.
    if (this_thread.ready.pop() != nullptr) {
      call.unwind();
      return;
    }
    guard.lock();
    changed_.wait(guard, [&] { return woken_; });
  }
  woken_ = false;
}

// Both notify under the mutex, since the thread may end as soon as it gets that back.

void ThreadParker::post(Job& /*job*/) noexcept {
  const std::lock_guard guard(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void ThreadParker::interrupt() noexcept {
  const std::lock_guard guard(mutex_);
  interrupted_.store(true, std::memory_order_relaxed);
  changed_.notify_one();
}

bool blocking_is_cancelled() noexcept {
  return Parker::current != nullptr && Parker::current->interrupted();
}

void block_until_finished(std::string_view name, bool (*start)(void*), void* operation) {
  thread_local ThreadParker plain_thread;
  if (Parker::current == nullptr) refuse_on_loop_thread(name);
  Parker& parker = Parker::current != nullptr ? *Parker::current : plain_thread;
  if (parker.interrupted()) fail(Errc::cancelled, name);

  BlockedCall call(parker.home(), parker.client);
  const Running running(call);
  if (start(operation)) return;
  parker.wait(call);
  if (call.withdrawn()) fail(Errc::cancelled, name);
}

}  // namespace leat::detail
