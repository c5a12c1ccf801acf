#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <iterator>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/detail/maybe.hpp>
#include <leat/runtime/scope.hpp>

namespace leat {

namespace detail {

/// A result as a container can hold it.
template <class T>
struct Storable {
  using type = T;
};
template <class T>
struct Storable<T&> {
  using type = std::reference_wrapper<T>;
};
template <>
struct Storable<void> {
  using type = std::monostate;
};

template <class Op>
using StoredValueOf = typename Storable<ValueOf<Op>>::type;

template <class Op>
StoredValueOf<Op> take_value(Branch<Op&>& branch) {
  if constexpr (std::is_void_v<ValueOf<Op>>) {
    branch.operation().value();
    return {};
  } else {
    return branch.operation().value();
  }
}

template <class Op>
std::optional<StoredValueOf<Op>> take_value_if_any(Branch<Op&>& branch) {
  if (!branch.succeeded()) return std::nullopt;
  return std::optional<StoredValueOf<Op>>(std::in_place, take_value(branch));
}

/// It needs no coroutine of its own, since recursive work has one at every level.
template <class... Ops>
class [[nodiscard("write co_await")]] WhenAll : public Operation<WhenAll<Ops...>> {
  using Operands = Maybe<std::tuple<Ops...>>;

 public:
  explicit WhenAll(std::in_place_t /*tag*/, Ops&&... operations)
      : operands_(std::in_place, std::move(operations)...) {}
  /// Operations move only before they start.
  WhenAll(WhenAll&& other) noexcept(std::is_nothrow_move_constructible_v<std::tuple<Ops...>>)
      : operands_(std::in_place, std::move(*other.operands_)) {}
  WhenAll& operator=(WhenAll&&) = delete;
  ~WhenAll() = default;

  [[gnu::always_inline]] bool begin() noexcept {
    return fork_.emplace(operands_, std::index_sequence_for<Ops...>()).begin();
  }

  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(fork_->error()); }
  Error error() noexcept { return fork_->error(); }

  std::tuple<StoredValueOf<Ops>...> value() {
    return std::apply(
        [](auto&... each) { return std::tuple<StoredValueOf<Ops>...>(take_value(each)...); },
        fork_->branches());
  }

 private:
  class Running final : public Fork<Ops&...> {
   public:
    template <std::size_t... indices>
    Running(Operands& operands, std::index_sequence<indices...> /*all*/) noexcept
        : Fork<Ops&...>({}, std::get<indices>(*operands)...), operands_(operands) {}

   private:
    // Nobody will take the results, and this may be the operand of something that lasts longer.
    void on_joined() noexcept override {
      const Teardown teardown(this->teardown_reason());
      operands_.reset();
    }

    Operands& operands_;
  };

  Operands operands_;
  Maybe<Running> fork_;
};

/// Destroys the operands of a race whose results nobody will take. What they hold must learn that
/// it was cut off, even if they never started.
template <class... Ops, std::size_t... indices>
void drop_unwanted(Fork<Ops&...>& race, std::index_sequence<indices...> /*all*/,
                   std::optional<Ops>&... operands) noexcept {
  const Teardown teardown(race.teardown_reason());
  ((race.error() || !race.template branch<indices>().succeeded() ? operands.reset() : void()), ...);
}

template <class... Ops>
Task<Result<std::tuple<std::optional<StoredValueOf<Ops>>...>>> run_any(
    std::optional<Ops>... operations) {
  // Otherwise a branch that is ready could be sent to the run queue, and be overtaken.
  co_await TopUpBudget();

  Fork<Ops&...> fork({.race = true}, *operations...);
  co_await fork;
  drop_unwanted(fork, std::index_sequence_for<Ops...>(), operations...);
  if (fork.error()) co_return fork.error();
  co_return std::apply(
      [](auto&... each) {
        return std::tuple<std::optional<StoredValueOf<Ops>>...>(take_value_if_any(each)...);
      },
      fork.branches());
}

template <class R>
concept Range = !Awaitable<R> && requires(R& range) { std::begin(range) != std::end(range); };

template <class R, class Iterator = decltype(std::begin(std::declval<R&>()))>
concept SinglePass = std::input_iterator<Iterator> && !std::forward_iterator<Iterator>;

/// An element of `R` as its task gets it: borrowed if the range holds it, and owned if it is made
/// up, or lasts only until the range moves on.
template <class R, class Element>
auto pass_element(Element&& element) {
  if constexpr (std::is_lvalue_reference_v<Element> && !SinglePass<R>) {
    return std::ref(element);
  } else {
    return std::forward<Element>(element);
  }
}

template <class R, class F>
using BoundToElement = decltype(detail::bind(std::ref(std::declval<F&>()),
                                             pass_element<R>(*std::begin(std::declval<R&>()))));

template <class B, class T>
Task<> store_result(B bound, Slot<T>& result) {
  if constexpr (std::is_void_v<T>) {
    co_await bound.task();
  } else {
    result.put(co_await bound.task());
  }
}

/// `R` is a reference if the range is borrowed.
template <class R, class F, class T = typename BoundToElement<R, F>::Value>
Task<std::conditional_t<std::is_void_v<T>, void, std::vector<typename Storable<T>::type>>> run_each(
    R range, F fn) {
  std::deque<Slot<T>> results;
  co_await with_scope([&](Scope& scope) {
    for (auto&& element : range) {
      scope.spawn(
          store_result<BoundToElement<R, F>, T>,
          detail::bind(std::ref(fn), pass_element<R>(std::forward<decltype(element)>(element))),
          std::ref(results.emplace_back()));
    }
  });
  if constexpr (!std::is_void_v<T>) {
    std::vector<typename Storable<T>::type> values;
    values.reserve(results.size());
    for (Slot<T>& result : results) values.push_back(result.take());
    co_return values;
  }
}

}  // namespace detail

/// Awaits all of `operations` at once, and gives a tuple of their results, with `std::monostate`
/// for `void`. They start in order. A failure cancels the rest, and is thrown once they have ended.
/// Each may also be a function without parameters.
/// Cancellation: cancels them all. The results of those that had finished are destroyed, as they
/// are after a failure.
template <class... As>
[[gnu::always_inline]] inline auto when_all(As&&... operations) {
  using All = detail::WhenAll<detail::OperationOf<As>...>;
  return detail::MadeOf<All, As...>(std::in_place,
                                    detail::to_operation(std::forward<As>(operations))...);
}

/// Awaits `fn(element)` for all elements of `range` at once, and gives a vector of the results in
/// the range's order, or nothing if they are `void`. It borrows an lvalue range and owns an rvalue.
/// Failure and cancellation are as above.
template <detail::Range R, class F>
auto when_all(R&& range, F&& fn) {
  return detail::run_each<R, std::decay_t<F>>(std::forward<R>(range), std::forward<F>(fn));
}

/// Races `operations`: the first to finish cancels the others. Gives a tuple of optionals, which
/// holds the result of every one that finished, since a loser may have taken effect too. They start
/// in order, and if one finishes at once the later ones do not start. A failure is thrown, and
/// the results of the others are then destroyed.
/// Cancellation: cancels them all. If one finishes all the same, its result is delivered.
template <class... As>
auto when_any(As&&... operations) {
  static_assert(sizeof...(As) > 0, "when_any needs at least one operation");
  return detail::fallible_of<As...>(detail::run_any<detail::OperationOf<As>...>(
      detail::to_operation(std::forward<As>(operations))...));
}

}  // namespace leat
