#pragma once

#include <concepts>
#include <coroutine>
#include <cstdint>
#include <source_location>
#include <type_traits>

#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/error.hpp>

namespace leat::detail {

struct OperationTag {};

/// The base of everything that a task awaits. `Derived` gives:
///
///     bool start();          True if it finished at once. Otherwise it has parked `this_fiber()`.
///     T value();             The result, asked for once, if it finished and did not fail.
///     bool failed() const;   These two only if it can fail.
///     Error error();
///
/// An operation may be moved until it starts, and stays where it is from then on. It does not know
/// which frame awaits it, so a fiber can also run one with no frame at all.
///
/// One that is no cancellation point itself, or that runs another, gives `begin` and no `start`.
template <class Derived>
class Operation : public OperationTag {
 public:
  /// True if the fiber may go straight on. Otherwise it is parked or queued.
  [[gnu::always_inline]] bool begin() {
    if (spend_budget()) [[likely]] {
      return self().start();
    }
    begin_out_of_budget();
    return false;
  }

  [[nodiscard]] bool failed() const noexcept { return false; }
  Error error() { return {}; }
  void value() noexcept {}

  [[gnu::always_inline]] bool await_ready() { return self().begin(); }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> frame,
                     std::source_location where = std::source_location::current()) noexcept {
    static_assert(std::is_base_of_v<PromiseBase, Promise>,
                  "leat's operations can be awaited only in a coroutine that returns leat::Task; "
                  "from elsewhere, use leat::Runtime::submit");
    frame.promise().suspended_at = where;
  }

  decltype(auto) await_resume() {
    if (self().failed()) [[unlikely]] {
      raise();
    }
    return self().value();
  }

 private:
  Derived& self() noexcept { return static_cast<Derived&>(*this); }

  [[gnu::noinline]] void begin_out_of_budget() {
    Fiber& fiber = this_fiber();
    if (fiber.cancelled()) {
      fiber.abort();
    } else if (self().start()) {
      fiber.schedule();
    }
  }

  [[noreturn, gnu::noinline, gnu::cold]] void raise() { self().error().raise(); }
};

template <class T>
concept IsOperation = std::is_base_of_v<OperationTag, std::remove_cvref_t<T>>;

template <class Op>
using ValueOf = decltype(std::declval<Op&>().value());

/// Does nothing but stop a cancelled fiber.
struct [[nodiscard("write co_await")]] Checkpoint : Operation<Checkpoint> {
  static bool start() noexcept { return true; }
};

/// Yields if little of the budget or of the turn's stack is left. It is not a cancellation point.
struct [[nodiscard("write co_await")]] TopUpBudget : Operation<TopUpBudget> {
  static bool begin() noexcept {
    constexpr std::uintptr_t ample_stack = std::uintptr_t{16} << 10;
    const bool has_stack = stack_position() >= this_thread.stack_limit + ample_stack;
    if (has_stack && this_thread.budget >= full_budget / 2) return true;
    this_fiber().schedule();
    return false;
  }
};

}  // namespace leat::detail
