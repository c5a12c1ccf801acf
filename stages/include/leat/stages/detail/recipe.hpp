#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <leat/stages/detail/invoker.hpp>

namespace leat::detail {

/// Owns a stage's handler, and makes the parts of a worker that depend on the stage's types.
class Recipe {
 public:
  Recipe() = default;
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;
  virtual ~Recipe() = default;

  virtual std::unique_ptr<Load> make_load() = 0;
  virtual std::unique_ptr<Parcel> make_parcel() = 0;

  /// On the worker's thread. The first gives null if the factory is a coroutine.
  virtual std::unique_ptr<Invoker> make_invoker(Port& port) = 0;
  virtual Task<std::unique_ptr<Invoker>> make_invoker_waiting(Port& port) = 0;

  /// Whether the handler, and the factory of `per_worker`, are coroutines.
  bool waits = false;
  bool factory_waits = false;
  bool has_factory = false;
  bool keeps_items = false;
  bool has_outputs = false;
  bool batched = false;
  /// Empty if the stage is not batched, or only its factory knows how.
  std::optional<BatchOptions> batching;
  std::size_t item_size = 0;
};

/// What a worker holds of the handler `H`: a reference, or what the factory makes.
template <class H>
struct Holding {
  using Held = H&;
  static constexpr bool waits = false;
  static H& make(H& handler) noexcept { return handler; }
};

template <class Factory>
struct Holding<PerWorker<Factory>> {
  static_assert(std::is_invocable_v<Factory&>,
                "per_worker takes a function that makes a handler: write "
                "[] { return [state = ...](In item) { ... }; }");
  using Held = typename Awaited<std::invoke_result_t<Factory&>>::type;
  static constexpr bool waits = Awaitable<std::invoke_result_t<Factory&>>;
  static decltype(auto) make(PerWorker<Factory>& handler) { return handler.factory(); }
};

template <class H>
using WithoutBatching = std::remove_reference_t<decltype(without_batching(std::declval<H&>()))>;

template <class In, class Out, class H, class Held = typename Holding<WithoutBatching<H>>::Held>
using SignatureOf = Signature<In, Out, WithoutBatching<Held>, is_batched<H> || is_batched<Held>>;

template <class In, class Out, class H>
class RecipeOf final : public Recipe {
  using Source = Holding<WithoutBatching<H>>;
  using Sig = SignatureOf<In, Out, H>;
  using TypedInvoker = InvokerOf<In, Out, typename Source::Held, Sig>;

 public:
  RecipeOf(const Hooks<In>& hooks, H&& handler) : hooks_(hooks), handler_(std::move(handler)) {
    waits = Sig::waits;
    factory_waits = Source::waits;
    has_factory = !std::is_reference_v<typename Source::Held>;
    keeps_items = Sig::keeps_items;
    has_outputs = !std::is_void_v<Out>;
    batched = Sig::batched;
    if constexpr (is_batched<H>) batching = handler_.options;
    item_size = sizeof(In);
  }

  std::unique_ptr<Load> make_load() override { return std::make_unique<LoadOf<In>>(hooks_); }
  std::unique_ptr<Parcel> make_parcel() override { return std::make_unique<ParcelOf<Out>>(); }

  std::unique_ptr<Invoker> make_invoker(Port& port) override {
    if constexpr (Source::waits) {
      return nullptr;
    } else {
      return std::make_unique<TypedInvoker>(port, hooks_, [&]() -> decltype(auto) {
        return Source::make(without_batching(handler_));
      });
    }
  }

  Task<std::unique_ptr<Invoker>> make_invoker_waiting(Port& port) override {
    if constexpr (Source::waits) {
      auto held = co_await Source::make(without_batching(handler_));
      co_return std::make_unique<TypedInvoker>(port, hooks_, [&] { return std::move(held); });
    } else {
      co_return make_invoker(port);
    }
  }

 private:
  const Hooks<In>& hooks_;
  H handler_;
};

template <class In, class Out, class H>
std::unique_ptr<Recipe> make_recipe(const Hooks<In>& hooks, H handler) {
  if constexpr (SignatureOf<In, Out, H>::check()) {
    return std::make_unique<RecipeOf<In, Out, H>>(hooks, std::move(handler));
  } else {
    return nullptr;
  }
}

}  // namespace leat::detail
