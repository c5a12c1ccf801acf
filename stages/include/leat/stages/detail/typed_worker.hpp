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
#include <leat/stages/detail/callbacks.hpp>
#include <leat/stages/detail/copyable.hpp>
#include <leat/stages/detail/fan_out.hpp>
#include <leat/stages/detail/inject.hpp>
#include <leat/stages/detail/signature.hpp>

namespace leat::detail {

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
  /// Whether the handler takes its item over, and could be given a copy instead.
  static constexpr bool can_copy = [] {
    if constexpr (!Sig::keeps_items) return is_copyable<In>();
    return false;
  }();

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
    if constexpr (Source::is_coroutine) return await_factory();
    return nothing_to_await();
  }

  void destroy_handler() noexcept override { handler_.reset(); }

  [[nodiscard]] std::optional<BatchOptions> batching() const noexcept override {
    if constexpr (is_batched<typename Source::Held>) return handler_->held.options;
    return std::nullopt;
  }

  void handle() override {
    if constexpr (!Sig::is_coroutine) {
      // After a failure it goes on where it stopped.
      if (items_.size() == inputs.count) make_room_for_outputs(inputs.count);
      if constexpr (Sig::batched) {
        handle_first(items_.size(), inputs.calls);
      } else if (inputs.calls.empty()) {
        while (!items_.empty() && handle_first(1, {})) {
        }
      } else {
        handle_with_calls();
      }
    }
  }

  Task<> handle_async() override {
    if constexpr (Sig::is_coroutine) return await_handler();
    return nothing_to_await();
  }

  bool take_next() override {
    if (!may_continue) return false;
    if constexpr (has_outputs) {
      if (!results().empty()) {
        if (!pass_on_inline() && !offer_outputs()) return false;
        results().reserve(1);
        output_bytes = 0;
      }
    }
    const bool has_only_an_item = inputs.calls.empty() && inputs.keys.empty();
    return has_only_an_item ? stage_.take_fast(items_, inputs.weights)
                            : stage_.finish_and_take_fast();
  }

  [[nodiscard]] OnErrorForm on_error_form() const noexcept override { return callbacks_.form; }
  void call_on_error(std::exception_ptr& error) override {
    callbacks_.on_error(error, items_.front());
  }
  Task<> await_on_error(std::exception_ptr& error) override {
    return callbacks_.on_error_async(error, items_.front());
  }

  std::shared_ptr<void> box_input() override {
    auto box = std::make_shared<In>(std::move(items_.front()));
    items_.pop();
    return box;
  }

  void unbox_input(void* box) override { items_.push(std::move(*static_cast<In*>(box))); }
  void reserve_inputs(std::size_t count) override { items_.reserve(count); }
  void pop_inputs(std::size_t count) noexcept override { items_.pop(count); }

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

  [[gnu::noinline]] bool offer_outputs() override {
    if constexpr (has_outputs) {
      while (outputs_left() > 0) {
        if (AnyStage* const only = stage_.next()) only->push_all_fast(results());
        if (results().empty()) break;
        Out& output = fan_out_.prepare(results().front());
        const auto offer = fan_out_.stage().offer(std::addressof(output), fan_out_.weight());
        if (offer != AnyStage::Offer::accepted) return false;
        note_passed_on();
      }
    }
    return true;
  }

  Delivery next_delivery() noexcept override {
    if constexpr (has_outputs) {
      return {std::addressof(fan_out_.prepared(results().front())), &fan_out_.stage(),
              fan_out_.weight()};
    }
    return {};
  }

  void note_passed_on() noexcept override {
    if constexpr (has_outputs) {
      if (fan_out_.advance()) results().pop();
    }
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

  Task<> await_factory() {
    auto made = co_await Source::make(without_batching(given_));
    handler_.emplace([&] { return std::move(made); });
  }

  Task<> await_handler() {
    const std::size_t count = items_.size();
    make_room_for_outputs(count);
    do {
      const OnExit ended([this, count] { end_attempt(count); });
      // This is what stands if the handler is cancelled.
      interrupted = count;
      try {
        if constexpr (Sig::yields) {
          co_await pass_on_all(invoke());
        } else if constexpr (has_outputs) {
          keep(co_await invoke(), inputs.calls);
        } else {
          co_await invoke();
        }
        succeed(inputs.calls);
        interrupted = 0;
      } catch (const Overloaded& overloaded) {
        fail(count, &overloaded);
      } catch (...) {
        fail(count);
      }
    } while (this_thread.budget >= budget_for_a_handler && take_next());
  }

  [[nodiscard]] auto& results() const noexcept {
    return *static_cast<ItemBuffer<Out>*>(outputs.get());
  }

  void make_room_for_outputs([[maybe_unused]] std::size_t count) {
    if constexpr (has_outputs) {
      if (!outputs) outputs = std::make_shared<ItemBuffer<Out>>();
      results().reserve(count);
    }
  }

  /// For the one output of a coroutine. A thread would gain too little to pay for compiling this.
  bool pass_on_inline() {
    if constexpr (Sig::is_coroutine) {
      if (stage_.next() != nullptr && stage_.next()->push_fast(results().front())) {
        results().pop();
        return true;
      }
    }
    return false;
  }

  decltype(auto) invoke() {
    if constexpr (Sig::batched) {
      return without_batching(handler_->held)(items_.items());
    } else {
      return without_batching(handler_->held)(static_cast<typename Sig::Argument>(argument()));
    }
  }

  In& argument() {
    if constexpr (can_copy) {
      if (copies_items_) return copy_.emplace(std::as_const(items_.front()));
    }
    return items_.front();
  }

  void consume(std::size_t count) noexcept {
    if constexpr (can_copy) copy_.reset();
    items_.pop(count);
  }

  /// Runs when a coroutine handler has ended in any way.
  void end_attempt(std::size_t count) noexcept {
    if (interrupted > 0 && timeout) [[unlikely]] {
      note_failure(count, timeout);
    }
    if (interrupted == 0) [[likely]] {
      return consume(count - failing);
    }
    const Teardown teardown(Teardown::Reason::cancellation);
    consume(count - failing);
  }

  /// A generator's outputs go straight on, so that it runs only as the next stages have room.
  template <class Outputs>
  Task<> pass_on_all(Outputs generator) {
    yielded = is_passing_on_ = false;
    const OnExit even_if_cancelled([this] { fan_out_.reset(); });
    while (auto output = co_await generator.next()) {
      yielded = true;
      do {
        is_passing_on_ = true;
        Out& prepared = fan_out_.prepare(*output);
        co_await Inject<Out&>(fan_out_.stage(), prepared);
        is_passing_on_ = false;
      } while (!fan_out_.advance());
    }
  }

  // Apart from `handle`, since an exception takes longer to unwind to a larger function.
  [[gnu::noinline]] void handle_with_calls() {
    for (Calls calls = inputs.calls_from(position()); !items_.empty() && failing == 0;) {
      const Calls call = take_call(calls, position());
      const CallersValues values(call.empty() ? nullptr : call.front().request);
      handle_first(1, call);
    }
  }

  /// False if the handler has failed.
  [[gnu::always_inline]] bool handle_first(std::size_t count, Calls calls) {
    try {
      if constexpr (has_outputs) {
        keep(invoke(), calls);
      } else {
        invoke();
      }
    } catch (const Overloaded& overloaded) {
      return fail_and_consume(count, &overloaded);
    } catch (...) {
      return fail_and_consume(count);
    }
    succeed(calls);
    consume(count);
    return true;
  }

  bool fail_and_consume(std::size_t count, const Overloaded* overloaded = nullptr) {
    const OnExit even_if_interrupted([this, count] { consume(count - failing); });
    fail(count, overloaded);
    return false;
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
      if constexpr (varies_in_weight<Out>) {
        Out output(std::forward<Result>(result));
        output_bytes += weight_of(output);
        results().push(std::move(output));
      } else {
        results().push(std::forward<Result>(result));
      }
    } else {
      static_cast<CallFor<Out>*>(call.front().request)->result.put(std::forward<Result>(result));
    }
  }

  static void succeed(Calls calls) noexcept {
    for (const Inputs::Call& call : calls) call.request->succeeded = true;
  }

  /// Called while the exception of the first `count` items is being handled. Rethrows it if it
  /// is no failure of theirs. The caller tells its type, which would otherwise take a rethrow.
  [[gnu::noinline]] void fail(std::size_t count, const Overloaded* overloaded = nullptr) {
    std::exception_ptr exception = std::current_exception();
    if (is_passing_on_ || stage_.is_interruption(exception)) {
      interrupted = count;
      timeout = nullptr;
      throw;
    }
    note_failure(count, std::move(exception));
    refusal = overloaded;
  }

  AnyStage& stage_;
  const Callbacks<In>& callbacks_;
  H& given_;
  std::optional<Handler> handler_;
  ItemBuffer<In> items_;
  const bool copies_items_ = stage_.copies_items();
  std::optional<std::conditional_t<can_copy, In, bool>> copy_;
  FanOut<std::conditional_t<has_outputs, Out, bool>> fan_out_{stage_};
  bool is_passing_on_ = false;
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
      // `make_unique` would cost the compiler one more kind of `unique_ptr` for each stage.
      return std::unique_ptr<Worker>(new TypedWorker<In, Out, H>(stage, callbacks, *given));
    };
    info.is_coroutine = Sig::is_coroutine;
    info.has_factory = !std::is_reference_v<typename Source::Held>;
    info.factory_is_coroutine = Source::is_coroutine;
    info.keeps_items = Sig::keeps_items;
    info.has_outputs = !std::is_void_v<Out>;
    info.batched = Sig::batched;
    info.item_size = sizeof(In);
    info.can_copy_items = TypedWorker<In, Out, H>::can_copy;
    info.is_generator = Sig::yields;
    info.weigh = [](const void* item) { return weight_of(*static_cast<const In*>(item)); };
    info.weights_vary = varies_in_weight<In>;
    if constexpr (!std::is_void_v<Out>) info.output_size = varies_in_weight<Out> ? 0 : sizeof(Out);
  }
  return info;
}

}  // namespace leat::detail
