#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/generator.hpp>
#include <leat/stages/handlers.hpp>

namespace leat::detail {

/// Whether a parameter of such a type leaves its argument as it was. One that is trivially
/// copyable, such as a view, has no way to take anything over.
template <class Parameters, class In>
inline constexpr bool only_borrows = false;
template <class Parameter, class In>
inline constexpr bool only_borrows<Types<Parameter>, In> =
    std::is_same_v<Parameter, const In&> ||
    (std::is_trivially_copyable_v<std::remove_cvref_t<Parameter>> &&
     std::is_convertible_v<const In&, Parameter>);

template <class F, class Returned, class Parameter>
concept HasCallOperator = requires {
  static_cast<Returned (F::*)(Parameter) const>(&F::operator());
} || requires { static_cast<Returned (F::*)(Parameter)>(&F::operator()); };

/// The second case is `const auto&`. It is tried last, since with `auto` it would compile the
/// handler's body for a constant.
template <class F, class In, class Returned>
concept BorrowsArgument =
    only_borrows<decltype(parameters_of(std::declval<F>())), In> ||
    (!HasCallOperator<F, Returned, In> && !HasCallOperator<F, Returned, In&&> &&
     HasCallOperator<F, Returned, const In&>);

template <class Result, class Out>
inline constexpr bool is_filter = false;
template <class T, class Out>
inline constexpr bool is_filter<std::optional<T>, Out> =
    !std::is_same_v<std::optional<T>, Out> && std::is_convertible_v<T, Out>;

template <class F, class Argument>
struct ReturnOf {
  using type = void;
};
template <class F, class Argument>
  requires std::is_invocable_v<F&, Argument>
struct ReturnOf<F, Argument> {
  using type = std::invoke_result_t<F&, Argument>;
};

template <class Returned>
struct ResultOf {
  using type = std::remove_cvref_t<typename Awaited<Returned>::type>;
  static constexpr bool is_coroutine = Awaitable<Returned>;
};
template <class T>
struct ResultOf<Generator<T>> {
  using type = Generator<T>;
  static constexpr bool is_coroutine = true;
};

/// How the handler `F` of a `Stage<In, Out>` is called, and what it gives.
template <class In, class Out, class F, bool takes_batches>
struct Signature {
  static constexpr bool batched = takes_batches;

  using Argument = std::conditional_t<batched, std::span<In>,
                                      std::conditional_t<std::is_invocable_v<F&, In&&>, In&&, In&>>;
  using Returned = typename ReturnOf<F, Argument>::type;
  using Result = typename ResultOf<Returned>::type;

  static constexpr bool is_coroutine = ResultOf<Returned>::is_coroutine;
  static constexpr bool yields = is_generator<Returned>;
  /// Whether an item is still whole after the handler has thrown.
  static constexpr bool keeps_items = [] {
    if constexpr (!std::is_same_v<Argument, In&&> || std::is_trivially_copyable_v<In>) {
      return true;
    } else {
      return BorrowsArgument<F, In, Returned>;
    }
  }();

  static constexpr bool check() {
    if constexpr (!std::is_invocable_v<F&, Argument>) {
      static_assert(!std::is_invocable_v<F&, std::stop_token, Argument>,
                    "a stage gives its handler no std::stop_token: write "
                    "[](In item) { return leat::blocking(fn, std::move(item)); }");
      static_assert(batched,
                    "the handler of a Stage<In, Out> takes one In: write [](In item) { ... }, or "
                    "leat::batched(options, handler) for one that takes a std::span<In>");
      static_assert(!batched,
                    "a batched handler takes a span: write [](std::span<In> items) { ... }");
    } else if constexpr (std::is_void_v<Out>) {
      static_assert(std::is_void_v<Result>,
                    "the handler returns a result, but the stage has no output: write "
                    "leat::Stage<In, Out>");
      return std::is_void_v<Result>;
    } else if constexpr (yields) {
      static_assert(std::is_same_v<Result, Generator<Out>>,
                    "the handler yields something other than the stage's Out: return "
                    "leat::Generator<Out>");
      return std::is_same_v<Result, Generator<Out>>;
    } else if constexpr (batched) {
      static_assert(std::is_same_v<Result, std::vector<Out>>,
                    "a batched handler of a Stage<In, Out> gives its outputs together: return "
                    "std::vector<Out>");
      return std::is_same_v<Result, std::vector<Out>>;
    } else {
      constexpr bool fits = std::is_convertible_v<Result, Out> || is_filter<Result, Out>;
      static_assert(fits,
                    "the handler's result is not the stage's Out: return Out, std::optional<Out> "
                    "or a leat::Task of either, or write leat::Stage<In> for no output");
      return fits;
    }
    return false;
  }
};

template <class H>
inline constexpr bool is_batched = false;
template <class H>
inline constexpr bool is_batched<Batched<H>> = true;

template <class H>
auto& without_batching(H& handler) noexcept {
  if constexpr (is_batched<H>) {
    return handler.handler;
  } else {
    return handler;
  }
}

template <class H>
using WithoutBatching = std::remove_reference_t<decltype(without_batching(std::declval<H&>()))>;

/// Where a worker's handler comes from: it refers to the stage's, or a factory makes it.
template <class H>
struct HandlerSource {
  using Held = H&;
  static constexpr bool is_coroutine = false;
  static H& make(H& handler) noexcept { return handler; }
};

template <class Factory>
struct HandlerSource<PerWorker<Factory>> {
  static_assert(std::is_invocable_v<Factory&>,
                "per_worker takes a function that makes a handler: write "
                "[] { return [state = ...](In item) { ... }; }");
  using Held = typename Awaited<std::invoke_result_t<Factory&>>::type;
  static constexpr bool is_coroutine = Awaitable<std::invoke_result_t<Factory&>>;
  static decltype(auto) make(PerWorker<Factory>& handler) { return handler.factory(); }
};

/// `H` is what the stage was given, with any `batched` and `per_worker` around it.
template <class In, class Out, class H,
          class Held = typename HandlerSource<WithoutBatching<H>>::Held>
using SignatureOf = Signature<In, Out, WithoutBatching<Held>, is_batched<H> || is_batched<Held>>;

/// The `Out` of a stage whose handler gives `Result`.
template <class Result, bool batched>
struct DeducedOutput {
  using type = Result;
};
template <class T>
struct DeducedOutput<std::optional<T>, false> {
  using type = T;
};
template <class T>
struct DeducedOutput<std::vector<T>, true> {
  using type = T;
};
template <class T, bool batched>
struct DeducedOutput<Generator<T>, batched> {
  using type = T;
};

template <class In, class H, class Sig = SignatureOf<In, void, H>>
using OutputOf = typename DeducedOutput<typename Sig::Result, Sig::batched>::type;

/// A pipeline asks this first. A stage's own check is compiled too late: by then a handler that
/// does not fit has been taken for one with no output, and the next stage has been blamed.
template <class In, class H>
inline constexpr bool can_be_stage = SignatureOf<In, OutputOf<In, H>, H>::check();

}  // namespace leat::detail
