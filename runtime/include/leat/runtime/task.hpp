#pragma once

#include <coroutine>
#include <exception>
#include <source_location>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/foreign.hpp>
#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/slot.hpp>

namespace leat {

namespace detail {
template <class T>
class Call;
template <class T>
struct TaskPromise;
}  // namespace detail

/// The return type of a coroutine. A task starts when it is awaited, and is awaited once:
/// `co_await f()`, or `co_await std::move(task)`. That gives its result or throws its exception.
///
/// Cancellation: neither calling a task nor returning from one is a cancellation point.
template <class T = void>
class [[nodiscard("a task does nothing until it is awaited: write co_await")]] Task {
  static_assert(!std::is_rvalue_reference_v<T>, "write leat::Task<T>, not leat::Task<T&&>");

 public:
  using promise_type = detail::TaskPromise<T>;
  using value_type = T;

  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}

  Task& operator=(Task&& other) noexcept {
    Task taken(std::move(other));
    std::swap(frame_, taken.frame_);
    return *this;
  }

  ~Task() {
    if (frame_) frame_.destroy();
  }

 private:
  friend detail::Call<T>;
  friend promise_type;

  explicit Task(std::coroutine_handle<detail::PromiseBase> frame) noexcept : frame_(frame) {}

  std::coroutine_handle<detail::PromiseBase> frame_;
};

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<Task<T>> = true;

template <class A>
concept Awaitable = is_task<std::remove_cvref_t<A>> || IsOperation<A> || HasAwaiter<A>;

/// Where a running task leaves its outcome, so that its frame can be freed as soon as it ends.
struct CallBase : StackEntry {
  std::exception_ptr exception;
};

/// The operation of running a task.
template <class T>
class [[nodiscard("write co_await")]] Call : public Operation<Call<T>>, public CallBase {
 public:
  Call() = default;
  explicit Call(Task<T>&& task) { hold(std::move(task)); }
  Call(Call&& other) noexcept { frame = std::exchange(other.frame, nullptr); }
  Call& operator=(Call&&) = delete;

  ~Call() {
    if (frame) frame.destroy();
  }

  /// For a `Call` that was made without a task.
  void hold(Task<T>&& task) {
    if (!task.frame_) [[unlikely]] {
      fail(Errc::misuse, "co_await of a task that was already awaited or moved from");
    }
    frame = std::exchange(task.frame_, nullptr);
  }

  // The task runs inside this call, and not by symmetric transfer, which GCC makes a tail call only
  // in optimised builds. Out of budget it starts from the loop, so the budget bounds the stack too.
  bool begin() noexcept {
    constexpr int cost = 4;
    Fiber& fiber = this_fiber();
    fiber.push(*this);
    if (!spend_budget(cost)) [[unlikely]] {
      fiber.schedule();
      return false;
    }
    frame.resume();
    return !frame;
  }

  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(exception); }
  Error error() noexcept { return Error(exception); }

  T value() {
    if constexpr (!std::is_void_v<T>) return result.take();
  }

  struct Nothing {};
  [[no_unique_address]] std::conditional_t<std::is_void_v<T>, Nothing, Slot<T>> result;
};

/// Takes over a task that the caller must have given up.
template <class A>
auto call_task(A&& task) {
  static_assert(!std::is_lvalue_reference_v<A>,
                "a task is awaited once, so it must be moved: write std::move(task)");
  using Given = std::remove_cvref_t<A>;
  return Call<typename Given::value_type>(static_cast<Given&&>(task));
}

struct TaskPromiseBase : PromiseBase {
  static std::suspend_always initial_suspend() noexcept { return {}; }

  static std::suspend_never final_suspend() noexcept {
    this_fiber().pop();
    return {};
  }

  static void unhandled_exception() noexcept {
    running_call().exception = std::current_exception();
  }

  template <class A>
  static decltype(auto) await_transform(A&& awaitable) {
    if constexpr (IsOperation<A>) {
      return static_cast<A&>(awaitable);
    } else if constexpr (is_task<std::remove_cvref_t<A>>) {
      return call_task(std::forward<A>(awaitable));
    } else if constexpr (HasAwaiter<A>) {
      return Foreign<A&&>(std::forward<A>(awaitable));
    } else {
      static_assert(!std::is_invocable_v<A>,
                    "a function cannot be awaited, but its result can: write co_await f()");
      static_assert(std::is_invocable_v<A>,
                    "this is not awaitable: leave out co_await, or, if the call blocks, write "
                    "co_await leat::blocking(f, args...)");
      return Checkpoint();
    }
  }

  static CallBase& running_call() noexcept { return static_cast<CallBase&>(*this_fiber().top()); }
};

template <class T>
struct Returns : TaskPromiseBase {
  static void return_value(std::remove_reference_t<T>&& value)
    requires(!std::is_reference_v<T>)
  {
    result().put(std::move(value));
  }
  // When T is a reference this is T itself.
  static void return_value(const T& value) { result().put(value); }

  static Slot<T>& result() noexcept { return static_cast<Call<T>&>(running_call()).result; }
};

template <>
struct Returns<void> : TaskPromiseBase {
  static void return_void() noexcept {}
};

template <class T>
struct TaskPromise : Returns<T> {
  // Not `std::source_location::current()`, which GCC 13 refuses as this function's default.
  Task<T> get_return_object(const void* where = __builtin_source_location()) noexcept {
    this->suspended_at = __builtin_bit_cast(std::source_location, where);
    // A handle to the base finds the same frame, as long as the two have one layout.
    static_assert(sizeof(TaskPromise) == sizeof(PromiseBase));
    return Task<T>(std::coroutine_handle<PromiseBase>::from_promise(*this));
  }
};

}  // namespace detail
}  // namespace leat
