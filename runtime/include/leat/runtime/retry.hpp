#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/retry_options.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat {

namespace detail {

/// How every attempt gets an argument that `retry` keeps.
template <class Kept>
using RetryArgument = std::conditional_t<std::is_same_v<std::unwrap_reference_t<Kept>, Kept>,
                                         const Kept&, std::unwrap_reference_t<Kept>>;

template <class T, class F, class... Kept>
Task<Result<T>> run_with_retries(RetryOptions options, F fn, Kept... args) {
  if (options.attempts == 0) co_return Error(Errc::misuse, "retry needs at least 1 attempt");
  for (std::size_t attempts = 1;; ++attempts) {
    Result<T> result =
        co_await attempt(call_in_task<T>(fn, static_cast<RetryArgument<Kept>>(args)...));
    if (result) co_return std::move(result);
    if (attempts == options.attempts) {
      // The failure is returned, so the parameters would not learn of it by themselves.
      const Teardown teardown(Teardown::Reason::failure);
      const std::tuple<F, Kept...> dropped(std::move(fn), std::move(args)...);
      co_return std::move(result);
    }
    const Overloaded* const refusal = as_overloaded(result.exception());
    co_await sleep(
        retry_pause(options, attempts, refusal != nullptr ? refusal->delay() : std::nullopt));
  }
}

}  // namespace detail

/// Runs `fn(args...)` until it succeeds, and gives its result. Once `options.attempts` have failed
/// it throws the last failure. After `Overloaded(d)` it waits between d and 1.5 d, and after any
/// other failure for the back-off. Under `simulate` the random part of the pauses is the same in
/// every run. Fails with `Errc::misuse` if `options.attempts` is zero.
///
/// The arguments are kept as `Scope::spawn` keeps them, but are lent to each attempt as constants.
/// Cancellation: stops the attempt or the pause, and no other attempt starts.
template <class F, class... Args>
auto retry(const RetryOptions& options, F&& fn, Args&&... args) {
  using Function = std::decay_t<F>;
  if constexpr (detail::Awaitable<F>) {
    static_assert(detail::never<F>,
                  "retry makes a new task for each attempt: write retry(options, f, x), not "
                  "retry(options, f(x))");
  } else if constexpr (!std::is_invocable_v<Function&,
                                            detail::RetryArgument<std::decay_t<Args>>...>) {
    static_assert(detail::never<F>,
                  "every attempt needs the same arguments, so the function cannot consume them: "
                  "take a const reference or a copy, or write std::ref(x) for one that it changes");
  } else {
    using Returned = std::invoke_result_t<Function&, detail::RetryArgument<std::decay_t<Args>>...>;
    return detail::Fallible(detail::run_with_retries<typename detail::Awaited<Returned>::type>(
        options, std::forward<F>(fn), std::forward<Args>(args)...));
  }
}

}  // namespace leat
