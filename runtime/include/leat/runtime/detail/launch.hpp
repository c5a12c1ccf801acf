#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/task.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat::detail {

/// The operation of calling a `Bound` and running the task that it gives.
template <class B>
class [[nodiscard("write co_await")]] Launch : public Operation<Launch<B>> {
 public:
  explicit Launch(B&& bound) : bound_(std::move(bound)) {}
  /// Operations move only before they start.
  Launch(Launch&& other) noexcept(std::is_nothrow_move_constructible_v<B>)
      : bound_(std::move(other.bound_)) {}
  Launch& operator=(Launch&&) = delete;

  // What the function has captured or been given belongs to its task, and so learns how that ended.
  ~Launch() {
    if constexpr (!std::is_trivially_destructible_v<B>) {
      if (call_.empty()) [[likely]] {
        bound_.~B();
      } else {
        destroy_cut_short();
      }
    }
  }

  [[gnu::always_inline]] bool begin() noexcept { return !make_task() || call_.begin(); }

  /// The same as the first thing that `fiber` does, when its budget is known to allow for it.
  [[gnu::always_inline]] bool begin_as_root(Fiber& fiber) noexcept {
    if (!make_task()) return true;
    fiber.push_root(call_);
    return run_frame(call_);
  }

  [[nodiscard]] bool failed() const noexcept { return call_.failed(); }
  Error error() noexcept { return call_.error(); }
  typename B::Value value() { return call_.value(); }

 private:
  /// False if that has failed.
  [[gnu::always_inline]] bool make_task() noexcept {
    try {
      call_.hold(bound_.task());
      return true;
    } catch (...) {
      call_.set_exception(std::current_exception());
      return false;
    }
  }

  [[gnu::noinline, gnu::cold]] void destroy_cut_short() noexcept {
    const Teardown teardown(call_.failed() ? Teardown::Reason::failure
                                           : Teardown::Reason::cancellation);
    bound_.~B();
  }

  union {
    B bound_;
  };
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

template <class A>
using OperationOf = decltype(to_operation(std::declval<A>()));

}  // namespace leat::detail
