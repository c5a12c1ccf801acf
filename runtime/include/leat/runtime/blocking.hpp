#pragma once

#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/thread_work.hpp>

namespace leat {

/// Runs `fn(args...)` on the runtime's thread pool, and gives its result or throws its exception.
/// The arguments are kept as `Scope::spawn` keeps them. The pool grows on demand, and calls past
/// its bound wait their turn. Under `simulate` the function runs on the loop.
///
/// Cancellation: a function that has not started never does. One that has is waited for, and its
/// result is delivered; meanwhile `blocking_` calls inside it fail with `Errc::cancelled`.
template <class F, class... Args>
auto blocking(F&& fn, Args&&... args) {
  auto bound = detail::bind(std::forward<F>(fn), std::forward<Args>(args)...);
  static_assert(!detail::Awaitable<typename decltype(bound)::Returned>,
                "blocking takes a plain function, not a coroutine: write co_await f(x)");
  return detail::OnThread(detail::ThreadWork::Where::pool, std::move(bound));
}

}  // namespace leat
