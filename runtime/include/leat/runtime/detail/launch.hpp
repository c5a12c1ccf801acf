#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail {

/// The operation of calling a `Bound` and running the task that it gives.
template <class B>
class [[nodiscard("write co_await")]] Launch : public Operation<Launch<B>> {
 public:
  explicit Launch(B&& bound) : bound_(std::move(bound)) {}

  [[gnu::always_inline]] bool begin() noexcept {
    try {
      call_.hold(bound_.task());
    } catch (...) {
      call_.exception = std::current_exception();
      return true;
    }
    return call_.begin();
  }

  [[nodiscard]] bool failed() const noexcept { return call_.failed(); }
  Error error() noexcept { return call_.error(); }
  typename B::Value value() { return call_.value(); }

 private:
  B bound_;
  Call<typename B::Value> call_;
};

/// An operation that owns `operand`: a task, an operation, a foreign awaitable, or a function
/// without parameters.
template <class A>
auto to_operation(A&& operand) {
  if constexpr (is_task<std::remove_cvref_t<A>>) {
    return call_task(std::forward<A>(operand));
  } else if constexpr (IsOperation<A>) {
    static_assert(!std::is_lvalue_reference_v<A>,
                  "an operation is awaited once, so it must be moved: write std::move(operation)");
    return std::remove_cvref_t<A>(static_cast<std::remove_reference_t<A>&&>(operand));
  } else if constexpr (HasAwaiter<A>) {
    return Foreign<A>(std::forward<A>(operand));
  } else if constexpr (std::is_invocable_v<std::decay_t<A>&>) {
    return Launch(detail::bind(std::forward<A>(operand)));
  } else {
    static_assert(
        never<A>,
        "this takes something to await: write timeout(1s, f(x)), with no co_await inside");
    return Checkpoint();
  }
}

}  // namespace leat::detail
