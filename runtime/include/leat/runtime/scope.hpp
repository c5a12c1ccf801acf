#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/spawned.hpp>

namespace leat {

/// Starts tasks that `with_scope` waits for.
///
/// The scope keeps `fn` and `args` alive for the task, by the rules of `std::thread`: they are
/// copied or moved, and `std::ref` passes a reference. A new task never runs inside the call that
/// spawns it, and one that is cancelled before its first turn never runs. Its result is discarded.
///
/// Every call is safe from any loop or thread, while something keeps the scope from ending.
class Scope {
 public:
  /// For `with_scope`.
  explicit Scope(detail::Group& group) noexcept : group_(group) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() = default;

  /// Runs `fn(args...)` on the caller's loop, or from another thread on the scope's.
  template <class... Args>
  void spawn(detail::FunctionOf<Args...> fn, Args&&... args) {
    fn.start(group_, home_, is_here() ? &home_ : &nearest_loop(), std::forward<Args>(args)...);
  }

  /// Runs `fn(args...)` on whichever loop is free first, in no particular order.
  /// Once started, it stays there.
  template <class... Args>
  void spawn_anywhere(detail::FunctionOf<Args...> fn, Args&&... args) {
    fn.start(group_, home_, nullptr, std::forward<Args>(args)...);
  }

  /// Runs `fn(args...)` on loop `index`. Fails with `Errc::misuse` if there is no such loop.
  template <class... Args>
  void spawn_on(std::size_t index, detail::FunctionOf<Args...> fn, Args&&... args) {
    fn.start(group_, home_, &detail::loop_at(home_, index), std::forward<Args>(args)...);
  }

  /// Cancels the body and every task of the scope, later ones too. `with_scope` then returns.
  void cancel();

 private:
  [[nodiscard]] bool is_here() const noexcept { return &home_ == detail::this_thread.home; }
  [[nodiscard]] detail::Home& nearest_loop() const noexcept;

  detail::Group& group_;
  detail::Home& home_ = *detail::this_thread.home;
};

namespace detail {

template <class Body, class T = typename Bound<Body, Scope&>::Value>
Task<Result<T>> run_scope(Body body) {
  Group group;
  Scope scope(group);
  Launch work(detail::bind(std::move(body), std::ref(scope)));
  Branch branch(group, work);
  branch.run();
  co_await group.join();
  // A task outside the scope can spawn into it between the end of its last task and this turn.
  while (!group.idle()) {
    group.reopen();
    co_await group.join();
  }

  if (group.error()) co_return group.error();
  if (group.cut_short()) co_await Checkpoint();
  if (!std::is_void_v<T> && !branch.succeeded()) {
    co_return Error(Errc::cancelled, "with_scope: the body was stopped before it had a result");
  }
  co_return success_of(work);
}

}  // namespace detail

/// Runs `body(scope)`, waits for it and for every task spawned in the scope, and gives the body's
/// result. The first exception cancels the others, and is thrown once they have ended. Any further
/// ones are logged.
///
/// The body's locals are gone when the body ends, which may be before its tasks do. Declare what
/// they share outside the body.
/// Cancellation: cancels the body and the tasks, and waits for them.
template <class Body>
auto with_scope(Body&& body) {
  static_assert(std::is_invocable_v<std::decay_t<Body>&, Scope&>,
                "with_scope takes a function of the scope: write "
                "[&](leat::Scope& scope) -> leat::Task<> { ... }");
  return detail::Fallible(detail::run_scope<std::decay_t<Body>>(std::forward<Body>(body)));
}

}  // namespace leat
