#include <leat/runtime/detail/wait_list.hpp>

namespace leat::detail {

void Waiter::cancel(Fiber& fiber) noexcept {
  WaitListBase* list = list_.load(std::memory_order_relaxed);
  if (list == nullptr) return;
  const Guard guard(list->lock_);
  list = list_.load(std::memory_order_relaxed);
  if (list == nullptr) return;
  list->unlink(*this);
  withdrawn();
  fiber.abort();
}

std::string_view Waiter::describe() const noexcept {
  const WaitListBase* list = list_.load(std::memory_order_relaxed);
  return list != nullptr ? list->what_ : "its turn";
}

}  // namespace leat::detail
