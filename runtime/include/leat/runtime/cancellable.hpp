#pragma once

#include <type_traits>
#include <utility>

#include <leat/runtime/detail/foreign.hpp>
#include <leat/runtime/task.hpp>

namespace leat {

/// Awaits another library's `awaitable`, and calls `cancel()` if the task is cancelled meanwhile.
/// It borrows an lvalue awaitable, and owns an rvalue.
///
/// `cancel` should make the awaitable finish soon. It runs at most once, on the task's loop, and
/// must not block or throw. Another thread may be finishing the awaitable at that very moment.
///
/// Cancellation: the awaitable is still waited for. If it gives a result, that is delivered. If it
/// fails, which is how most libraries report a cancellation, the task stops and nothing is thrown.
template <class A, class Cancel>
auto cancellable(A&& awaitable, Cancel cancel) {
  static_assert(!detail::IsOperation<A> && detail::HasAwaiter<A>,
                "cancellable is for another library's awaitable, and leat's own tasks and "
                "operations need no help: write co_await f(x)");
  if constexpr (std::is_invocable_v<Cancel&>) {
    static_assert(!detail::Awaitable<std::invoke_result_t<Cancel&>>,
                  "the cancel function is not awaited, so it must be a plain function: for "
                  "clean-up that waits, write leat::finally");
  } else {
    static_assert(detail::never<Cancel>,
                  "the cancel function takes no arguments: write [&] { request.cancel(); }");
  }
  return detail::Foreign<A, Cancel>(std::forward<A>(awaitable), std::move(cancel));
}

}  // namespace leat
