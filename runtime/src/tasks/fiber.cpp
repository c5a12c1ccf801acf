#include <array>
#include <memory>
#include <utility>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat::detail {

void StackEntry::set_exception(std::exception_ptr exception) noexcept {
  std::construct_at(&exception_, std::move(exception));
  state_ = State::failed;
}

void StackEntry::set_current_exception() noexcept {
  set_exception(std::current_exception());
}

void StackEntry::release() noexcept {
  if (failed()) {
    std::destroy_at(&exception_);
  } else {
    held_frame().destroy();
  }
}

void Fiber::fail_top() noexcept {
  // The coroutine is about to pop the stack, and the exception takes the place of its entry's link.
  // Giving it another entry to pop saves every coroutine that does return a test.
  alignas(StackEntry) thread_local std::array<std::byte, sizeof(StackEntry)> stand_in;

  Fiber& fiber = this_fiber();
  StackEntry& entry = *fiber.top_;
  fiber.top_ = entry.caller_;
  entry.set_current_exception();
  fiber.push(*::new (stand_in.data()) StackEntry, nullptr);
  this_thread.failing = true;
}

void Fiber::put_off_call() noexcept {
  // If it is the stack that is used up, the fibers further down must not overtake this one.
  this_thread.budget = 0;
  this_fiber().schedule();
}

void Fiber::cancel() noexcept {
  if (cancelled_) return;
  cancelled_ = true;
  // This fiber may be the one that runs, or be below it on the stack. If not, the price is a yield.
  this_thread.budget = 0;
  if (wait_ != nullptr) wait_->cancel(*this);
}

void Fiber::unwind() noexcept {
  take_turn();
  const Teardown teardown(Teardown::Reason::cancellation);
  while (top_ != nullptr) {
    if (top_->caller_ == nullptr && group() != nullptr && group()->holds_back(*this)) return;
    StackEntry& entry = *std::exchange(top_, top_->caller_);
    const StackEntry::Frame frame = entry.frame();
    entry.state_ = StackEntry::State::unwound;
    frame.destroy();
  }
  end(Ending::unwound);
}

void Fiber::run_group() noexcept {
  static_cast<Group*>(wait_)->take_turn();
}

}  // namespace leat::detail
