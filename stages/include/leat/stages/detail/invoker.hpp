#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/task.hpp>
#include <leat/stages/detail/outcome.hpp>
#include <leat/stages/handlers.hpp>

namespace leat::detail {

/// One worker's way to run the handler over a load. It throws only what nobody has handled.
class Invoker {
 public:
  Invoker() = default;
  Invoker(const Invoker&) = delete;
  Invoker& operator=(const Invoker&) = delete;
  virtual ~Invoker() = default;

  /// Exactly one of these two does anything, as `Recipe::waits` tells.
  virtual void handle(Load& load, Parcel& parcel) = 0;
  virtual Task<> handle_waiting(Load& load, Parcel& parcel, Port* next) = 0;

  /// The options of a `batched` that a `per_worker` factory made.
  [[nodiscard]] virtual std::optional<BatchOptions> batching() const noexcept = 0;
};

/// How much of the budget a coroutine handler starts with, so that a short one runs in one piece.
inline constexpr int budget_for_a_handler = full_budget / 4;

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

/// `Held` is a reference to the stage's handler, or the worker's own.
template <class In, class Out, class Held, class Sig>
class InvokerOf final : public Invoker {
 public:
  template <class Make>
  InvokerOf(Port& port, const Hooks<In>& hooks, Make make)
      : port_(port), hooks_(hooks), held_(make()) {}

  void handle(Load& erased_load, Parcel& erased_parcel) override {
    if constexpr (!Sig::waits) {
      auto& load = static_cast<LoadOf<In>&>(erased_load);
      auto& parcel = prepare(erased_parcel, load.size);
      if constexpr (Sig::batched) {
        handle_front(load, parcel, load.size, load.calls);
      } else if (load.calls.empty()) {
        while (!load.items.empty()) handle_front(load, parcel, 1, {});
      } else {
        Claims calls = load.calls;
        for (std::size_t index = 0; index < load.size; ++index) {
          const Load::Claim* claim = take_claim(calls, index);
          handle_front(load, parcel, 1, Claims(claim, claim != nullptr ? 1 : 0));
        }
      }
    }
  }

  Task<> handle_waiting(Load& erased_load, Parcel& erased_parcel, Port* next) override {
    if constexpr (Sig::waits) {
      auto& load = static_cast<LoadOf<In>&>(erased_load);
      auto& parcel = prepare(erased_parcel, load.size);
      do {
        const Outcome<In, Out> outcome(port_, load, parcel, load.size, load.calls);
        const OnExit consumed([&load, count = load.size] { load.items.pop(count); });
        // This is what stands if the handler is cancelled.
        load.interrupted = load.size;
        try {
          if constexpr (std::is_void_v<Out>) {
            co_await without_batching(held_)(argument(load));
            outcome.succeed();
          } else {
            keep(outcome, co_await without_batching(held_)(argument(load)));
          }
          load.interrupted = 0;
        } catch (...) {
          outcome.fail(hooks_);
        }
      } while (take_another(load, parcel, next));
    }
    co_return;
  }

  [[nodiscard]] std::optional<BatchOptions> batching() const noexcept override {
    if constexpr (is_batched<Held>) {
      return held_.options;
    } else {
      return std::nullopt;
    }
  }

 private:
  static ParcelOf<Out>& prepare(Parcel& erased, std::size_t count) {
    auto& parcel = static_cast<ParcelOf<Out>&>(erased);
    if constexpr (!std::is_void_v<Out>) parcel.items.reserve(count);
    return parcel;
  }

  static typename Sig::Argument argument(LoadOf<In>& load) noexcept {
    if constexpr (Sig::batched) {
      return load.items.items();
    } else {
      return static_cast<typename Sig::Argument>(load.items.front());
    }
  }

  template <class Result>
  static void keep(const Outcome<In, Out>& outcome, Result&& result) {
    if constexpr (Sig::batched) {
      outcome.succeed_all(std::forward<Result>(result));
    } else {
      outcome.succeed(std::forward<Result>(result));
    }
  }

  [[gnu::always_inline]] void handle_front(LoadOf<In>& load, ParcelOf<Out>& parcel,
                                           std::size_t count, Claims calls) {
    const OnExit consumed([&load, count] { load.items.pop(count); });
    // Made where it is used, so that the path that does not fail keeps it in registers.
    const auto outcome = [&] { return Outcome<In, Out>(port_, load, parcel, count, calls); };
    try {
      if constexpr (std::is_void_v<Out>) {
        without_batching(held_)(argument(load));
        outcome().succeed();
      } else {
        keep(outcome(), without_batching(held_)(argument(load)));
      }
    } catch (...) {
      outcome().fail(hooks_);
    }
  }

  /// Finishes an item that did not wait and takes the next, if both are easy.
  bool take_another(LoadOf<In>& load, ParcelOf<Out>& parcel, Port* next) {
    if (!load.may_continue || load.failed > 0 || this_thread.budget < budget_for_a_handler) {
      return false;
    }
    if constexpr (!std::is_void_v<Out>) {
      if (!parcel.items.empty()) {
        if (next == nullptr || !push_easily(*next, parcel.items.front())) return false;
        parcel.items.pop();
        parcel.items.reserve(1);
      }
    }
    load.items.reserve(1);
    const Guard guard(port_.lock);
    if (port_.easy_takes == 0) return false;
    line_of<In>(port_).take_plain(load.items);
    --port_.easy_takes;
    ++port_.easy_done;
    return true;
  }

  Port& port_;
  const Hooks<In>& hooks_;
  Held held_;
};

}  // namespace leat::detail
