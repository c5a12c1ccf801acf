#pragma once

#include <exception>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/task.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat::detail {

/// Gives `call` the task of `source`. False if making that has failed, which `call` then says.
template <class Source, class T>
[[gnu::always_inline]] inline bool make_task(Source& source, Call<T>& call) noexcept {
  try {
    call.hold(source.task());
    return true;
  } catch (...) {
    call.set_current_exception();
    return false;
  }
}

/// Makes that task and runs it as the first thing that `fiber` does, when its budget is known to
/// allow for it. True if it ended without waiting.
template <class B>
[[gnu::always_inline]] inline bool begin_root_task(B& bound, Call<typename B::Value>& call,
                                                   Fiber& fiber) noexcept {
  if (!make_task(bound, call)) return true;
  const StackEntry::Frame frame = call.held_frame();
  fiber.push_root(call, frame);
  return run_frame(call, frame, [&fiber] { return fiber.top() == nullptr; });
}

/// The operation of calling a `Bound` and running the task that it gives.
template <class B>
class [[nodiscard("write co_await")]] Launch : public Operation<Launch<B>> {
 public:
  explicit Launch(B&& bound) : bound_(std::move(bound)) {}
  /// Keeps what `bind()` returns, without moving it.
  template <class Bind>
  [[gnu::always_inline]] Launch(std::in_place_t /*tag*/, Bind bind) : bound_(bind()) {}
  /// Operations move only before they start.
  Launch(Launch&& other) noexcept(std::is_nothrow_move_constructible_v<B>)
      : bound_(std::move(other.bound_)) {}
  Launch& operator=(Launch&&) = delete;

  // What the function has captured or been given belongs to its task, and so learns how that ended.
  ~Launch() {
    if constexpr (!std::is_trivially_destructible_v<B>) {
      if (returned()) [[likely]] {
        bound_.~B();
      } else {
        destroy_cut_short();
      }
    }
  }

  [[gnu::always_inline]] bool begin() noexcept {
    return !make_task(bound_, call_) || call_.begin();
  }

  [[gnu::always_inline]] bool begin_as_root(Fiber& fiber) noexcept {
    return begin_root_task(bound_, call_, fiber);
  }
  /// In place of that, for a task that is cancelled before its first turn.
  static void skip() noexcept {}

  /// Only once it has ended.
  [[nodiscard]] bool returned() const noexcept { return call_.returned(); }
  [[nodiscard]] bool failed() const noexcept { return call_.failed(); }
  Error error() noexcept { return call_.error(); }
  typename B::Value value() { return call_.value(); }

 private:
  [[gnu::noinline, gnu::cold]] void destroy_cut_short() noexcept {
    const Teardown teardown(call_.failed() ? Teardown::Reason::failure
                                           : Teardown::Reason::cancellation);
    bound_.~B();
  }

  union {
    B bound_;
  };
  Call<typename B::Value> call_;
};

/// A smaller `Launch`, for a task that borrows nothing from its `Bound`: the call takes the place
/// of that. Either `begin_as_root` or `skip` must come before anything else.
template <class B>
class CompactLaunch {
 public:
  template <class Bind>
  [[gnu::always_inline]] CompactLaunch(std::in_place_t /*tag*/, Bind bind) : bound_(bind()) {}
  CompactLaunch(const CompactLaunch&) = delete;
  CompactLaunch& operator=(const CompactLaunch&) = delete;
  ~CompactLaunch() { std::destroy_at(&call_); }

  [[gnu::always_inline]] bool begin_as_root(Fiber& fiber) noexcept {
    B bound = std::move(bound_);
    skip();
    return begin_root_task(bound, call_, fiber);
  }
  void skip() noexcept { ::new (&call_) Call<typename B::Value>; }

  [[nodiscard]] bool returned() const noexcept { return call_.returned(); }
  Error error() noexcept { return call_.error(); }

 private:
  union {
    B bound_;
    Call<typename B::Value> call_;
  };
};

/// An operation that owns `operand`: a task, an operation, a foreign awaitable, or a function
/// without parameters.
template <class A>
auto to_operation(A&& operand) {
  if constexpr (is_task<std::remove_cvref_t<A>>) {
    return call_task(std::forward<A>(operand));
  } else if constexpr (IsOperation<A>) {
    static_assert(!std::is_lvalue_reference_v<A>,
                  "an operation is awaited once, so it must be moved: write std::move(operation)");
    return std::remove_cvref_t<A>(static_cast<std::remove_reference_t<A>&&>(operand));
  } else if constexpr (HasAwaiter<A>) {
    return Foreign<A>(std::forward<A>(operand));
  } else if constexpr (std::is_invocable_v<std::decay_t<A>&>) {
    return Launch(detail::bind(std::forward<A>(operand)));
  } else {
    static_assert(
        never<A>,
        "this takes something to await: write timeout(1s, f(x)), with no co_await inside");
    return Checkpoint();
  }
}

template <class A>
using OperationOf = decltype(to_operation(std::declval<A>()));

}  // namespace leat::detail
