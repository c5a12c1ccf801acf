#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/spawned.hpp>
#include <leat/runtime/detail/with_scope.hpp>

namespace leat {

/// Starts tasks that `with_scope` waits for, and owns what they share.
///
/// The scope keeps `fn` and `args` alive for the task, by the rules of `std::thread`: they are
/// copied or moved, and `std::ref` passes a reference. A new task never runs inside the call that
/// spawns it, and one that is cancelled before its first turn never runs. Its result is discarded.
///
/// Every call but `join` is safe from any loop or thread, while something keeps the scope from
/// ending.
class Scope {
 public:
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() = default;

  /// Makes a `T` from `args`, as `std::make_unique` does, for the scope's tasks to share. It is
  /// destroyed after the last of them, however the scope ends. Later objects are destroyed first.
  template <class T, class... Args>
  T& make(Args&&... args) {
    static_assert(std::is_object_v<T> && std::is_constructible_v<T, Args...>,
                  "make<T>(args...) calls T(args...), and there is no such constructor");
    auto owned = std::make_unique<detail::OwnedValue<std::remove_const_t<T>>>();
    T& value = owned->value.emplace(std::forward<Args>(args)...);
    state_.own(*owned.release());
    return value;
  }

  /// Runs `fn(args...)` on the caller's loop, or from another thread on the scope's.
  template <class... Args>
  void spawn(detail::FunctionOf<detail::Placement::callers_loop, Args...> fn, Args&&... args) {
    fn.start(state_, nullptr, std::forward<Args>(args)...);
  }

  /// Runs `fn(args...)` on whichever loop is free first, in no particular order.
  /// Once started, it stays there. A loop starts its own newest task first, and an idle loop takes
  /// another's oldest, so a recursion is walked depth first and its memory follows its depth.
  template <class... Args>
  void spawn_anywhere(detail::FunctionOf<detail::Placement::any_loop, Args...> fn, Args&&... args) {
    fn.start(state_, nullptr, std::forward<Args>(args)...);
  }

  /// Runs `fn(args...)` on loop `index`. Fails with `Errc::misuse` if there is no such loop.
  template <class... Args>
  void spawn_on(std::size_t index, detail::FunctionOf<detail::Placement::given_loop, Args...> fn,
                Args&&... args) {
    fn.start(state_, &detail::loop_at(state_.home(), index), std::forward<Args>(args)...);
  }

  /// Waits until the scope has no tasks, so that the body's locals outlive them. More may be
  /// spawned afterwards. If one of them fails, the body is cancelled here.
  /// Fails with `Errc::misuse` outside the body, since a task would wait for itself.
  /// Cancellation: stops the waiting at once, and leaves the tasks as they are.
  detail::JoinTasks join() noexcept [[clang::lifetimebound]] { return detail::JoinTasks(state_); }

  /// Cancels the body and every task of the scope, later ones too. `with_scope` then returns, or
  /// fails with `Errc::cancelled` if the body was stopped before it had given its result.
  void cancel() { state_.cancel(); }

 private:
  template <class Body, class S>
  friend class detail::ScopeFork;

  Scope(detail::Group& group, detail::Fiber& body) noexcept : state_(group, body) {}

  detail::ScopeState state_;
};

/// Runs `body(scope)`, waits for it and for every task spawned in the scope, and gives the body's
/// result. The first exception cancels the others, and is thrown once they have ended. Any further
/// ones are logged.
///
/// A body that returns or throws loses its locals at once, which may be before its tasks end. So
/// make what they share with `Scope::make`.
/// Cancellation: cancels the body and the tasks, and waits for them. The body keeps its locals
/// until the tasks have ended, as it does when one of them fails, so a task's clean-up must not
/// wait for a lock that the body holds. The locals of a function that the body has called are not
/// kept.
template <class Body>
auto with_scope(Body&& body) {
  static_assert(std::is_invocable_v<std::decay_t<Body>&, Scope&>,
                "with_scope takes a function of the scope: write "
                "[&](leat::Scope& scope) -> leat::Task<> { ... }");
  using Kept = std::decay_t<Body>;
  // An extra copy that costs nothing makes GCC copy the captures one by one. Otherwise it loads
  // several at once, and has to wait for their stores. Any other body is only referred to.
  using Local = std::conditional_t<std::is_trivially_copyable_v<Kept>, Kept, Body&&>;
  Local local(std::forward<Body>(body));
  return detail::WithScope<Kept, Scope>(std::in_place, std::forward<Local>(local));
}

}  // namespace leat
