#pragma once

#include <utility>

#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat {

namespace detail {

template <class Op>
Task<Result<ValueOf<Op>>> run_shielded(Op operation) {
  Fork fork({.shielded = true}, operation);
  co_await fork;
  if (fork.error()) co_return fork.error();
  co_return success_of(operation);
}

template <class Body, class Cleanup>
Task<Result<ValueOf<Body>>> run_finally(Body body, Cleanup cleanup) {
  Fork main({.always_returns = true}, body);
  co_await main;
  Fork after({.shielded = true, .always_returns = true}, cleanup);
  co_await after;

  if (after.error()) main.fail(after.error());
  if (main.error()) co_return main.error();
  if (!main.branch().succeeded()) co_await Checkpoint();
  co_return success_of(body);
}

}  // namespace detail

/// Awaits `operation` to its end, even if this task is cancelled before or meanwhile. The task then
/// stops at its next operation. A `timeout` inside the shield still works, and bounds the wait.
template <class A>
auto shield(A&& operation) {
  return detail::fallible_of<A>(
      detail::run_shielded(detail::to_operation(std::forward<A>(operation))));
}

/// Awaits `body` and then, whether that returned, failed or was cancelled, awaits `cleanup` under a
/// shield. Each is an awaitable, or a function without parameters. Gives the body's result.
/// If both fail, the body's failure is thrown and the clean-up's is logged.
/// Cancellation: as for `body`, once the clean-up has ended.
template <class Body, class Cleanup>
auto finally(Body&& body, Cleanup&& cleanup) {
  return detail::fallible_of<Body, Cleanup>(
      detail::run_finally(detail::to_operation(std::forward<Body>(body)),
                          detail::to_operation(std::forward<Cleanup>(cleanup))));
}

}  // namespace leat
