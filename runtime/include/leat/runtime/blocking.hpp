#pragma once

#include <stop_token>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/thread_work.hpp>

namespace leat {

namespace detail {

/// A function that can do without a token gets none, since `std::bind` and variadic lambdas would
/// accept one that was not meant for them.
template <class F, class... Args>
concept NeedsStopToken =
    !std::is_invocable_v<F&, Args...> && std::is_invocable_v<F&, std::stop_token, Args...>;

template <class F, class... Args>
concept NeedsStopTokenLast =
    !std::is_invocable_v<F&, Args...> && std::is_invocable_v<F&, Args..., std::stop_token>;

template <class B, class StopSource>
auto on_pool(B bound, StopSource stop) {
  static_assert(!Awaitable<typename B::Returned>,
                "blocking takes a plain function, not a coroutine: write co_await f(x)");
  return OnThread<B, StopSource>(ThreadWork::Where::pool, std::move(bound), std::move(stop));
}

}  // namespace detail

/// Runs `fn(args...)` on the runtime's thread pool, and gives its result or throws its exception.
/// The arguments are kept as `Scope::spawn` keeps them. The pool grows on demand up to
/// `RunOptions::blocking_threads`, and calls past that wait their turn.
///
/// Under `simulate` the function runs on the loop while the clock stands still, so it can be
/// cancelled only while it waits in a `blocking_` call.
///
/// Cancellation: a function that has not started never does. One that has is waited for, so it may
/// borrow from the task, and its result is delivered. Meanwhile, calls inside it such as
/// `Channel::blocking_send` fail with `Errc::cancelled`.
///
/// `fn` may take a `std::stop_token` before its arguments, and cancellation then requests a stop.
/// The token's callbacks run on the task's loop. A function that gives up with no result throws a
/// `std::system_error` with `Errc::cancelled`, which stops the task and is not a failure.
template <class F, class... Args>
auto blocking(F&& fn, Args&&... args) {
  if constexpr (detail::NeedsStopToken<std::decay_t<F>, std::unwrap_ref_decay_t<Args>...>) {
    const std::stop_source stop;
    return detail::on_pool(
        detail::bind(std::forward<F>(fn), stop.get_token(), std::forward<Args>(args)...), stop);
  } else {
    static_assert(!detail::NeedsStopTokenLast<std::decay_t<F>, std::unwrap_ref_decay_t<Args>...>,
                  "the std::stop_token must be the function's first parameter");
    return detail::on_pool(detail::bind(std::forward<F>(fn), std::forward<Args>(args)...),
                           detail::NoStopSource());
  }
}

}  // namespace leat
