#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/task.hpp>
#include <leat/runtime/unwinding.hpp>
#include <leat/stages/detail/callbacks.hpp>
#include <leat/stages/detail/queue.hpp>
#include <leat/stages/options.hpp>

namespace leat::detail {

class AnyStage;

/// How much of the budget a coroutine handler starts with, so that a short one runs in one piece.
inline constexpr int budget_for_a_handler = full_budget / 4;

/// One worker's inputs, outputs and handler, for the code that does not know their types.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  /// These run on the worker's thread. A factory that is a coroutine needs the second.
  virtual void make_handler() = 0;
  virtual Task<> make_handler_async() = 0;
  virtual void destroy_handler() noexcept = 0;
  /// The options of a `batched` that a `per_worker` factory made.
  [[nodiscard]] virtual std::optional<BatchOptions> batching() const noexcept = 0;

  /// Runs the handler over the inputs, up to its first failure. A handler that is a coroutine
  /// needs the second.
  virtual void handle() = 0;
  virtual Task<> handle_async() = 0;
  /// Passes the output on if there is room, and takes another item if the fast path allows that.
  virtual bool take_next() = 0;

  /// These two give `on_error` the first input. Its form says which of them may be called.
  virtual void call_on_error(std::exception_ptr& error) = 0;
  virtual Task<> await_on_error(std::exception_ptr& error) = 0;
  [[nodiscard]] virtual OnErrorForm on_error_form() const noexcept = 0;

  /// The first `count` inputs have failed with `exception`.
  void note_failure(std::size_t count, std::exception_ptr exception) noexcept {
    interrupted = 0;
    failed += count;
    failing = count;
    failure = std::move(exception);
    refusal = nullptr;
    may_continue = false;
  }

  /// Destroys the inputs that have failed.
  void discard_failed() noexcept {
    pop_failed(failing);
    failure = nullptr;
  }

  /// An item such as a connection or a lease must know that its work has failed.
  void pop_failed(std::size_t count) noexcept {
    const Teardown teardown(Teardown::Reason::failure);
    pop_inputs(count);
    failing -= count;
  }

  /// For retries: moves the first input out, and moves such an item back in behind the others.
  virtual std::shared_ptr<void> box_input() = 0;
  virtual void unbox_input(void* box) = 0;
  virtual void reserve_inputs(std::size_t count) = 0;
  virtual void pop_inputs(std::size_t count) noexcept = 0;

  /// How many of the inputs have left their buffer.
  [[nodiscard]] std::size_t position() const noexcept { return inputs.count - inputs_left(); }
  /// The call that brought the input which is `offset` behind the first that is left, or null.
  [[nodiscard]] CallRequest* call_at(std::size_t offset) const noexcept {
    const std::size_t index = position() + offset;
    const auto calls = inputs.calls_from(index);
    return !calls.empty() && calls.front().index == index ? calls.front().request : nullptr;
  }

  [[nodiscard]] virtual std::size_t inputs_left() const noexcept = 0;
  /// Gives the inputs to `on_drop`, and returns false if there is no such callback. If that throws,
  /// the items after the one that it was given are still here.
  virtual bool drop_inputs() = 0;

  [[nodiscard]] virtual std::size_t outputs_left() const noexcept = 0;
  /// Passes on as many as the next stage accepts without waiting. True if that was all of them.
  virtual bool offer_outputs() = 0;
  /// After `offer_outputs` has returned false: what waits to go, and where. `note_passed_on`
  /// says that it has gone.
  struct Delivery {
    void* output;
    AnyStage* stage;
    std::optional<std::size_t> weight;
  };
  [[nodiscard]] virtual Delivery next_delivery() noexcept = 0;
  virtual void note_passed_on() noexcept = 0;
  virtual void pop_outputs(std::size_t count) noexcept = 0;

  Inputs inputs;
  /// An `ItemBuffer<Out>`, or null. An ordered stage swaps it for another, so that the worker can
  /// go on while its outputs wait for their turn.
  std::shared_ptr<void> outputs;

  /// How many of the inputs have failed, were cut short, and were set aside for a retry.
  std::size_t failed = 0;
  std::size_t interrupted = 0;
  std::size_t postponed = 0;
  /// The failure that has yet to be dealt with, and how many of the first inputs have it.
  std::exception_ptr failure;
  std::size_t failing = 0;
  /// The same failure, if it is of this type.
  const Overloaded* refusal = nullptr;
  /// Set once the attempt has run out of time.
  std::exception_ptr timeout;
  /// Whether a generator has given an output for these inputs.
  bool yielded = false;
  /// The weight of the outputs, if that varies.
  std::size_t output_bytes = 0;
  /// Whether a handler that can wait may go straight on to another item, by the fast path.
  bool may_continue = false;

 protected:
  /// Fills the overrides that a plain handler or factory has no use for. An empty coroutine in its
  /// place would be compiled once for each type of stage.
  static Task<> nothing_to_await();
};

}  // namespace leat::detail
