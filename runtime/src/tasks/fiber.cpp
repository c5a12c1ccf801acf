#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail {

void Fiber::cancel() noexcept {
  if (cancelled_) return;
  cancelled_ = true;
  // This fiber may be the one that runs, or be below it on the stack. If not, the price is a yield.
  this_thread.budget = 0;
  if (wait_ != nullptr) wait_->cancel(*this);
}

void Fiber::unwind() noexcept {
  take_turn();
  this_thread.unwinding = true;
  while (top_ != nullptr) pop().destroy();
  end(Ending::unwound);
  this_thread.unwinding = false;
}

}  // namespace leat::detail
