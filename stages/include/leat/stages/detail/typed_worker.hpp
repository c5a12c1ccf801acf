#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/stages/detail/any_stage.hpp>
#include <leat/stages/detail/signature.hpp>

namespace leat::detail {

/// The user's callbacks that see items.
template <class In>
struct Callbacks {
  std::function<void(std::exception_ptr)> on_error;
  std::function<void(std::exception_ptr, In&)> on_item_error;
  std::function<void(In&&)> on_drop;
};

/// The calls among some of a worker's inputs.
using Calls = std::span<const Inputs::Call>;

/// Takes the first of `calls` off if it is for item `index`, and returns it. Otherwise none.
inline Calls take_call(Calls& calls, std::size_t index) noexcept {
  if (calls.empty() || calls.front().index != index) return {};
  return std::exchange(calls, calls.subspan(1)).first(1);
}

/// A worker of a `Stage<In, Out>` that was given the handler `H`. It sends what the handler makes
/// of each item to where that belongs: to a caller, among the outputs, or to `on_error`.
template <class In, class Out, class H>
class TypedWorker final : public Worker {
  using Source = HandlerSource<WithoutBatching<H>>;
  using Sig = SignatureOf<In, Out, H>;
  static constexpr bool has_outputs = !std::is_void_v<Out>;

 public:
  TypedWorker(AnyStage& stage, const Callbacks<In>& callbacks, H& given)
      : stage_(stage), callbacks_(callbacks), given_(given) {
    // So that a stage can be emptied with no more memory.
    items_.reserve(1);
    inputs.buffer = &items_;
  }

  void make_handler() override {
    if constexpr (!Source::is_coroutine) {
      handler_.emplace([&]() -> decltype(auto) { return Source::make(without_batching(given_)); });
    }
  }

  Task<> make_handler_async() override {
    if constexpr (Source::is_coroutine) {
      auto made = co_await Source::make(without_batching(given_));
      handler_.emplace([&] { return std::move(made); });
    }
    co_return;
  }

  void destroy_handler() noexcept override { handler_.reset(); }

  [[nodiscard]] std::optional<BatchOptions> batching() const noexcept override {
    if constexpr (is_batched<typename Source::Held>) return handler_->held.options;
    return std::nullopt;
  }

  void handle() override {
    if constexpr (!Sig::is_coroutine) {
      const std::size_t count = items_.size();
      make_room_for_outputs(count);
      if constexpr (Sig::batched) {
        handle_first(count, inputs.calls);
      } else if (inputs.calls.empty()) {
        while (!items_.empty()) handle_first(1, {});
      } else {
        Calls calls = inputs.calls;
        for (std::size_t index = 0; index < count; ++index) {
          const Calls call = take_call(calls, index);
          std::optional<CallersValues> values;
          if (!call.empty()) values.emplace(*call.front().request);
          handle_first(1, call);
        }
      }
    }
  }

  Task<> handle_async() override {
    if constexpr (Sig::is_coroutine) {
      const std::size_t count = items_.size();
      make_room_for_outputs(count);
      do {
        const OnExit consumed([this, count] { items_.pop(count); });
        // This is what stands if the handler is cancelled.
        interrupted = count;
        try {
          if constexpr (has_outputs) {
            keep(co_await invoke(), inputs.calls);
          } else {
            co_await invoke();
          }
          succeed(inputs.calls);
          interrupted = 0;
        } catch (...) {
          fail(count, inputs.calls);
        }
      } while (take_next());
    }
    co_return;
  }

  [[nodiscard]] std::size_t inputs_left() const noexcept override { return items_.size(); }

  bool drop_inputs() override {
    while (!items_.empty()) {
      const OnExit consumed([this] { items_.pop(); });
      if (callbacks_.on_drop) callbacks_.on_drop(std::move(items_.front()));
    }
    return static_cast<bool>(callbacks_.on_drop);
  }

  [[nodiscard]] std::size_t outputs_left() const noexcept override {
    if constexpr (has_outputs) return outputs ? results().size() : 0;
    return 0;
  }

  bool offer_outputs() override {
    if constexpr (has_outputs) {
      if (outputs_left() == 0) return true;
      AnyStage* const next = stage_.next();
      if (next == nullptr) {
        stage_.misuse("it has an output and no next stage: call set_next, or use call").raise();
      }
      for (next->push_all_fast(results()); !results().empty(); next->push_all_fast(results())) {
        if (next->offer(first_output()) != AnyStage::Offer::accepted) return false;
        results().pop();
        if (results().empty()) break;
      }
    }
    return true;
  }

  void* first_output() noexcept override {
    if constexpr (has_outputs) return std::addressof(results().front());
    return nullptr;
  }

  void pop_outputs([[maybe_unused]] std::size_t count) noexcept override {
    if constexpr (has_outputs) results().pop(count);
  }

 private:
  /// Lets a factory's handler be made in place, so that it need not be movable.
  struct Handler {
    template <class Make>
    explicit Handler(Make make) : held(make()) {}
    typename Source::Held held;
  };

  [[nodiscard]] auto& results() const noexcept {
    return *static_cast<ItemBuffer<Out>*>(outputs.get());
  }

  void make_room_for_outputs([[maybe_unused]] std::size_t count) {
    if constexpr (has_outputs) {
      if (!outputs) outputs = std::make_shared<ItemBuffer<Out>>();
      results().reserve(count);
    }
  }

  decltype(auto) invoke() {
    if constexpr (Sig::batched) {
      return without_batching(handler_->held)(items_.items());
    } else {
      return without_batching(handler_->held)(static_cast<typename Sig::Argument>(items_.front()));
    }
  }

  [[gnu::always_inline]] void handle_first(std::size_t count, Calls calls) {
    const OnExit consumed([this, count] { items_.pop(count); });
    try {
      if constexpr (has_outputs) {
        keep(invoke(), calls);
      } else {
        invoke();
      }
      succeed(calls);
    } catch (...) {
      fail(count, calls);
    }
  }

  template <class Result>
  [[gnu::always_inline]] void keep(Result&& result, Calls calls) {
    if constexpr (Sig::batched) {
      if (!calls.empty() && result.size() != items_.size()) {
        stage_.misuse("a batch that has calls in it needs one output for each item").raise();
      }
      auto all = std::forward<Result>(result);
      results().reserve(all.size());
      for (std::size_t index = 0; index < all.size(); ++index) {
        keep_one(Out(std::move(all[index])), take_call(calls, index));
      }
    } else if constexpr (!is_filter<std::remove_cvref_t<Result>, Out>) {
      keep_one(std::forward<Result>(result), calls);
    } else if (result) {
      keep_one(*std::forward<Result>(result), calls);
    } else if (!calls.empty()) {
      calls.front().request->error = stage_.misuse("the handler filtered out the item of a call");
    }
  }

  template <class Result>
  [[gnu::always_inline]] void keep_one(Result&& result, Calls call) {
    if (call.empty()) {
      results().push(std::forward<Result>(result));
    } else {
      static_cast<CallFor<Out>*>(call.front().request)->result.put(std::forward<Result>(result));
    }
  }

  static void succeed(Calls calls) noexcept {
    for (const Inputs::Call& call : calls) call.request->succeeded = true;
  }

  /// Called while the exception of the first `count` items is being handled. Rethrows it if nobody
  /// takes it.
  [[gnu::noinline]] void fail(std::size_t count, Calls calls) {
    const std::exception_ptr exception = std::current_exception();
    interrupted = stage_.is_interruption(exception) ? count : 0;
    if (interrupted > 0) throw;
    failed += count;
    may_continue = false;
    for (const Inputs::Call& call : calls) call.request->error = Error(exception);
    if (calls.size() == count) return;

    if (callbacks_.on_item_error) {
      for (std::size_t index = 0; index < count; ++index) {
        if (!take_call(calls, index).empty()) continue;
        callbacks_.on_item_error(exception, items_.items()[index]);
      }
    } else if (callbacks_.on_error) {
      callbacks_.on_error(exception);
    } else {
      throw;
    }
  }

  /// Passes the output on and takes another item, if the fast path allows both.
  bool take_next() {
    if (!may_continue || this_thread.budget < budget_for_a_handler) return false;
    if constexpr (has_outputs) {
      if (!results().empty()) {
        if (stage_.next() == nullptr || !stage_.next()->push_fast(results().front())) return false;
        results().pop();
        results().reserve(1);
      }
    }
    return stage_.take_fast(items_);
  }

  AnyStage& stage_;
  const Callbacks<In>& callbacks_;
  H& given_;
  std::optional<Handler> handler_;
  ItemBuffer<In> items_;
};

template <class In, class Out, class H>
HandlerInfo describe_handler(const Callbacks<In>& callbacks, H handler) {
  using Source = HandlerSource<WithoutBatching<H>>;
  using Sig = SignatureOf<In, Out, H>;
  HandlerInfo info;
  if constexpr (Sig::check()) {
    if constexpr (is_batched<H>) info.batching = handler.options;
    // Shared only because a `std::function` must be copyable, which a handler need not be.
    info.make_worker = [&callbacks, given = std::make_shared<H>(std::move(handler))](
                           AnyStage& stage) -> std::unique_ptr<Worker> {
      return std::make_unique<TypedWorker<In, Out, H>>(stage, callbacks, *given);
    };
    info.is_coroutine = Sig::is_coroutine;
    info.has_factory = !std::is_reference_v<typename Source::Held>;
    info.factory_is_coroutine = Source::is_coroutine;
    info.keeps_items = Sig::keeps_items;
    info.has_outputs = !std::is_void_v<Out>;
    info.batched = Sig::batched;
    info.item_size = sizeof(In);
  }
  return info;
}

}  // namespace leat::detail
