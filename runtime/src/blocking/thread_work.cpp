#include <utility>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/detail/thread_work.hpp>

#include "blocking/parker.hpp"
#include "blocking/thread_executor.hpp"
#include "loop/loop.hpp"

namespace leat::detail {

bool ThreadWork::start() {
  fiber_ = &this_fiber();
  home_ = this_thread.home;
  try {
    Loop::here()->cluster.threads->submit(*this, where_);
  } catch (...) {
    exception_ = std::current_exception();
    return true;
  }
  fiber_->park(*this);
  return false;
}

void ThreadWork::execute() noexcept {
  Parker& parker = *Parker::current;
  const FiberEnvironment* const before = std::exchange(parker.inherited, fiber_->environment());
  const OnExit restore([&] { parker.inherited = before; });
  try {
    call();
  } catch (...) {
    exception_ = std::current_exception();
  }
}

void ThreadWork::run() noexcept {
  // A function that gave up because it was cancelled has not failed.
  if (fiber_->cancelled() && error().code() == Errc::cancelled) {
    exception_ = nullptr;
    fiber_->abort();
  } else {
    fiber_->schedule();
  }
}

void ThreadWork::cancel(Fiber& fiber) noexcept {
  if (Loop::here()->cluster.threads->withdraw(*this)) {
    fiber.abort();
  } else {
    ask_to_stop();
  }
}

std::string_view ThreadWork::describe() const noexcept {
  return "a blocking function";
}

}  // namespace leat::detail
