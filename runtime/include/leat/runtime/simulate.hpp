#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/main_task.hpp>

namespace leat {

/// The optional first argument of `simulate`.
struct SimulateOptions {
  /// With a seed, the next task to run is picked at random from those that are ready, and the same
  /// seed gives the same schedule. Without one they run in order, as on a real loop.
  std::optional<std::uint64_t> seed{};
};

namespace detail {

void run_simulation(const SimulateOptions& options, MainFiber& main);

/// True on the thread of a simulation.
bool is_simulated() noexcept;

}  // namespace detail

/// Like `run`, on one loop, with no kernel I/O and on virtual time: whenever every task waits, the
/// clock jumps to the next timer. `blocking` functions run on the loop, and take no time.
///
/// If every task waits and no timer is set, the tasks are unwound and this fails with
/// `Errc::deadlock`. The message says who waited for what.
template <class F, class... Args>
decltype(auto) simulate(const SimulateOptions& options, F&& fn, Args&&... args) {
  detail::MainTask main(detail::bind(std::forward<F>(fn), std::forward<Args>(args)...));
  detail::run_simulation(options, main);
  return main.result();
}

template <class F, class... Args>
  requires(!std::is_same_v<std::remove_cvref_t<F>, SimulateOptions>)
decltype(auto) simulate(F&& fn, Args&&... args) {
  return simulate(SimulateOptions{}, std::forward<F>(fn), std::forward<Args>(args)...);
}

}  // namespace leat
