#include <leat/runtime/detail/foreign.hpp>

namespace leat::detail {

void ForeignWait::prepare() noexcept {
  fiber_ = &this_fiber();
  home_ = this_thread.home;
}

void ForeignWait::finish() noexcept {
  finished_.store(true, std::memory_order_relaxed);
  if (home_ == this_thread.home) {
    this_thread.ready.push(*this);
  } else {
    home_->post(*this);
  }
}

void ForeignWait::run() noexcept {
  // An awaitable that gave up because it was asked to has not failed.
  if (asked_to_stop_ && !has_result()) {
    fiber_->abort();
  } else {
    fiber_->schedule();
  }
}

void ForeignWait::cancel(Fiber& /*fiber*/) noexcept {
  if (!finished_.load(std::memory_order_relaxed)) asked_to_stop_ = ask_to_stop();
}

std::string_view ForeignWait::describe() const noexcept {
  return "a foreign awaitable";
}

}  // namespace leat::detail
