#pragma once

// Everything that takes `fn, args...` keeps them in a `Bound`, by the rules of `std::thread`:
// they are copied or moved in, `std::ref` passes a reference, and `fn` gets its arguments as
// rvalues.

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/borrowing.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail {

template <class... Ts>
struct Types {};

template <class R, class... Ps>
Types<Ps...> parameters_of(R (*)(Ps...));
template <class R, class C, class... Ps>
Types<Ps...> parameters_of(R (C::*)(Ps...));
template <class R, class C, class... Ps>
Types<Ps...> parameters_of(R (C::*)(Ps...) const);
template <class F>
auto parameters_of(const F&) -> decltype(parameters_of(&F::operator()));
template <class F>
auto parameters_of(std::reference_wrapper<F> fn) -> decltype(parameters_of(fn.get()));

template <class Parameter, class Argument>
inline constexpr bool binds_no_temporary =
    !std::is_reference_v<Parameter> ||
    std::is_same_v<std::remove_cvref_t<Parameter>, std::remove_cvref_t<Argument>>;

template <class... Ps, class... Args>
constexpr bool all_bind_no_temporary(Types<Ps...> /*parameters*/, Types<Args...> /*arguments*/) {
  if constexpr (sizeof...(Ps) == sizeof...(Args)) {
    return (binds_no_temporary<Ps, Args> && ...);
  } else {
    return false;
  }
}

/// True if the call is known to bind no reference to a temporary, as `const std::string&` does to a
/// string literal. Such a temporary would be gone before a lazy task first ran.
template <class F, class... Args>
concept NeedsNoTemporary =
    !std::is_member_pointer_v<F> &&
    all_bind_no_temporary(decltype(parameters_of(std::declval<F>())){}, Types<Args...>{});

template <class Parameter, class Argument>
inline constexpr bool needs_no_keeping =
    std::is_reference_v<Argument> ||
    (std::is_same_v<Parameter, Argument> && std::is_trivially_copyable_v<Argument>);

template <class... Ps, class... Args>
constexpr bool none_needs_keeping(Types<Ps...> /*parameters*/, Types<Args...> /*arguments*/) {
  return (needs_no_keeping<Ps, Args> && ...);
}

/// True if the task of the call is known to refer to neither the function nor the arguments.
template <class F, class... Args>
concept BorrowsNothing =
    (std::is_pointer_v<F> || !std::is_same_v<std::unwrap_reference_t<F>, F>) &&
    is_task<std::invoke_result_t<F&, Args...>> && NeedsNoTemporary<F, Args...> &&
    none_needs_keeping(decltype(parameters_of(std::declval<F>())){}, Types<Args...>{});

template <class R>
struct Awaited {
  using type = R;
};
template <Awaitable R>
struct Awaited<R> {
  static_assert(!BorrowsItem<R>,
                "this function returns an operation that only borrows its item, which may be gone "
                "by then: write -> leat::Task<T> { co_return co_await ...; }");
  using type = ValueOf<decltype(TaskPromiseBase::await_transform(std::declval<R>()))>;
};

// These two call `fn` in the same expression that awaits it, so temporaries last to the end.
// Inside `std::invoke` they would not.
template <class T, class F, class... Args>
  requires(!std::is_member_pointer_v<F>)
Task<T> call_in_task(F& fn, Args&&... args) {
  if constexpr (Awaitable<std::invoke_result_t<F&, Args...>>) {
    co_return co_await fn(std::forward<Args>(args)...);
  } else {
    co_return fn(std::forward<Args>(args)...);
  }
}

template <class T, class Member, class Class, class Object, class... Args>
Task<T> call_in_task(Member Class::* fn, Object&& object, Args&&... args) {
  auto* const self = [&] {
    if constexpr (std::is_base_of_v<Class, std::remove_cvref_t<Object>>) {
      return std::addressof(object);
    } else {
      return std::addressof(*object);
    }
  }();
  if constexpr (Awaitable<std::invoke_result_t<decltype(fn), decltype(self), Args...>>) {
    co_return co_await (self->*fn)(std::forward<Args>(args)...);
  } else {
    co_return (self->*fn)(std::forward<Args>(args)...);
  }
}

template <class F, class... Args>
class Bound {
 public:
  using Returned = std::invoke_result_t<F&, Args...>;
  /// What the call gives, once awaited if it is awaitable.
  using Value = typename Awaited<Returned>::type;

  static constexpr bool is_borrowed_by_task = !BorrowsNothing<F, Args...>;

  template <class G, class... Given>
  Bound(std::in_place_t /*tag*/, G&& fn, Given&&... args)
      : fn_(std::forward<G>(fn)), args_(std::forward<Given>(args)...) {}

  Returned operator()() { return std::apply(fn_, std::move(args_)); }

  /// The call as a task, which may borrow this object.
  Task<Value> task() {
    if constexpr (is_task<Returned> && NeedsNoTemporary<F, Args...>) {
      return (*this)();
    } else {
      return std::apply(
          [this](Args&&... args) { return call_in_task<Value>(fn_, std::forward<Args>(args)...); },
          std::move(args_));
    }
  }

 private:
  F fn_;
  [[no_unique_address]] std::tuple<Args...> args_;
};

template <class F, class... Args>
auto bind(F&& fn, Args&&... args) {
  if constexpr (Awaitable<F>) {
    static_assert(never<F>,
                  "this takes a function and its arguments, not a task: write (f, x), not (f(x))");
  } else if constexpr (!(std::is_constructible_v<std::decay_t<Args>, Args> && ...)) {
    static_assert(never<F>,
                  "arguments are copied, and this one cannot be: write std::ref(x) to share it, or "
                  "std::move(x) to hand it over");
  } else if constexpr (!std::is_invocable_v<std::decay_t<F>&, std::unwrap_ref_decay_t<Args>...>) {
    static_assert(never<F>,
                  "the function cannot be called with these arguments: check their number and "
                  "types, and write std::ref(x) for a parameter that is a reference");
  } else {
    return Bound<std::decay_t<F>, std::unwrap_ref_decay_t<Args>...>(
        std::in_place, std::forward<F>(fn), std::forward<Args>(args)...);
  }
}

}  // namespace leat::detail
