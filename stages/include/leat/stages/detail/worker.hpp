#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <leat/runtime/task.hpp>
#include <leat/stages/detail/queue.hpp>
#include <leat/stages/options.hpp>

namespace leat::detail {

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

  /// Runs the handler over the inputs, and throws only what nobody has taken. A handler that is a
  /// coroutine needs the second.
  virtual void handle() = 0;
  virtual Task<> handle_async() = 0;

  [[nodiscard]] virtual std::size_t inputs_left() const noexcept = 0;
  /// Gives the inputs to `on_drop`, and returns false if there is no such callback. If that throws,
  /// the items after the one that it was given are still here.
  virtual bool drop_inputs() = 0;

  [[nodiscard]] virtual std::size_t outputs_left() const noexcept = 0;
  /// Passes on as many as the next stage accepts without waiting. True if that was all of them.
  virtual bool offer_outputs() = 0;
  [[nodiscard]] virtual void* first_output() noexcept = 0;
  virtual void pop_outputs(std::size_t count) noexcept = 0;

  Inputs inputs;
  /// An `ItemBuffer<Out>`, or null. An ordered stage swaps it for another, so that the worker can
  /// go on while its outputs wait for their turn.
  std::shared_ptr<void> outputs;

  /// Of the inputs that have left their buffer, how many failed, and how many were cut short.
  std::size_t failed = 0;
  std::size_t interrupted = 0;
  /// Whether a coroutine handler may go straight on to another item, by the fast path.
  bool may_continue = false;
};

}  // namespace leat::detail
