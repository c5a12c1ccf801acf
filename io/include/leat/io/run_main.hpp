#pragma once

#include <type_traits>
#include <utility>

#include <leat/io/run.hpp>
#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/task.hpp>

namespace leat {

namespace detail {

template <class B>
Task<int> exit_status_of(B bound) {
  if constexpr (std::is_same_v<typename B::Value, int>) {
    co_return co_await bound.task();
  } else {
    static_assert(std::is_void_v<typename B::Value>,
                  "run_main's function gives nothing, or an int for the exit status: for another "
                  "result, write leat::run");
    co_await bound.task();
    co_return 0;
  }
}

int run_as_main(const RunOptions& options, Task<int> program);

}  // namespace detail

/// `run`, for the whole of a program: `int main() { return leat::run_main(app); }`.
/// Gives the exit status, which is the task's result if that is an `int`, and otherwise 0.
///
/// - An exception becomes one line on standard error, and status 1.
/// - If that is `EPIPE` and standard output has lost its reader, as under `head`, the status is 0.
///   Nothing is printed then, not even what is logged as the tasks unwind.
/// - SIGINT, SIGTERM or SIGHUP cancels the task, and once that has ended the process dies by the
///   signal. A second one ends it at once. This does not apply to a signal while `leat::signal` or
///   a `Signals` listens for it, or to one that the process ignores or has a handler for.
template <class F, class... Args>
[[nodiscard("this is the exit status: write return leat::run_main(...)")]] int run_main(
    const RunOptions& options, F&& fn, Args&&... args) {
  return detail::run_as_main(options, detail::exit_status_of(detail::bind(
                                          std::forward<F>(fn), std::forward<Args>(args)...)));
}

/// The same, with the default options.
template <class F, class... Args>
  requires(!std::is_same_v<std::remove_cvref_t<F>, RunOptions>)
[[nodiscard("this is the exit status: write return leat::run_main(...)")]] int run_main(
    F&& fn, Args&&... args) {
  return leat::run_main(RunOptions{}, std::forward<F>(fn), std::forward<Args>(args)...);
}

}  // namespace leat
