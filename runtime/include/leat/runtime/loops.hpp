#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/runtime/scope.hpp>
#include <leat/runtime/when.hpp>

namespace leat {

/// Which loop this is, from 0 to `loop_count() - 1`. Fails with `Errc::misuse` on a plain thread.
std::size_t loop_index();

/// How many loops this runtime has, from 1 to 1,024. Fails with `Errc::misuse` on a plain thread.
std::size_t loop_count();

namespace detail {

template <class B, class T = typename B::Value>
Task<T> run_on_loop(std::size_t index, B bound) {
  Slot<T> result;
  co_await with_scope([&](Scope& scope) {
    scope.spawn_on(index, store_result<B, T>, std::move(bound), std::ref(result));
  });
  co_return result.take();
}

std::vector<std::size_t> loop_indices();

}  // namespace detail

/// Runs `fn(args...)` on loop `index`, and gives its result or throws its exception here.
/// The arguments are kept as `Scope::spawn` keeps them. Fails with `Errc::misuse` if there is no
/// such loop.
/// Cancellation: cancels it there, and waits for it.
template <class F, class... Args>
auto on_loop(std::size_t index, F&& fn, Args&&... args) {
  return detail::run_on_loop(index, detail::bind(std::forward<F>(fn), std::forward<Args>(args)...));
}

/// Runs a copy of `fn()` on every loop at once. Gives a vector of the results by loop index, or
/// nothing if they are `void`. Failure and cancellation are as for `when_all`.
template <class F>
auto on_each_loop(F fn) {
  static_assert(std::is_copy_constructible_v<F>,
                "on_each_loop copies the function for each loop: capture by reference, or write "
                "std::ref(fn)");
  return when_all(detail::loop_indices(),
                  [fn = std::move(fn)](std::size_t index) { return on_loop(index, fn); });
}

}  // namespace leat
