#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/main_task.hpp>

namespace leat {

/// How a loop does its I/O. io_uring needs Linux 5.11.
enum class Backend {
  automatic,  ///< What `LEAT_BACKEND` says; without it io_uring, or epoll if that cannot be set up.
  uring,
  epoll,
};

/// "auto", "uring" or "epoll", as `LEAT_BACKEND` spells them.
std::string_view to_string(Backend backend) noexcept;

struct RunOptions {
  /// Any other choice than this overrides `LEAT_BACKEND`.
  Backend backend = Backend::automatic;
  /// How many loops run, each on its own thread.
  std::size_t threads = 1;
  /// The most threads that `blocking` uses. Further calls wait.
  std::size_t blocking_threads = 512;
  /// How long one of those threads may idle before it ends.
  Duration blocking_idle_time = std::chrono::seconds(10);
  /// A task that holds its loop for longer, by computing or by blocking, is named in a warning.
  /// Zero turns that off, and saves the thread that watches for it.
  Duration stall_threshold = std::chrono::milliseconds(250);
};

/// The backend that this loop runs on. Fails with `Errc::misuse` on a plain thread, and under
/// `simulate`.
Backend backend();
/// Why it runs on that one, in words. It fails as `backend` does.
std::string backend_reason();

namespace detail {

void run_loops(const RunOptions& options, MainFiber& main);

}  // namespace detail

/// Runs `fn(args...)` as a task on this thread, and returns its result or throws its exception.
/// The arguments are kept as `Scope::spawn` keeps them. Fails if a backend that was asked for
/// cannot run, or if `LEAT_BACKEND` names none.
template <class F, class... Args>
decltype(auto) run(const RunOptions& options, F&& fn, Args&&... args) {
  detail::MainTask main(detail::bind(std::forward<F>(fn), std::forward<Args>(args)...));
  detail::run_loops(options, main);
  return main.result();
}

/// The same, with the default options.
template <class F, class... Args>
  requires(!std::is_same_v<std::remove_cvref_t<F>, RunOptions>)
decltype(auto) run(F&& fn, Args&&... args) {
  return leat::run(RunOptions{}, std::forward<F>(fn), std::forward<Args>(args)...);
}

}  // namespace leat
