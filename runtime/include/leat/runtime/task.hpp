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
/// A task may await other tasks, leat's operations, and any other library's awaitable, after which
/// it goes on on its own loop. leat's operations can be awaited only in a `Task` or a `Generator`.
/// A task that keeps finding its operations ready lets the others have a turn after at most 256.
///
/// Cancellation: a cancelled task stops at its next leat operation. Nothing is thrown, and its
/// frames are destroyed, children and inner frames first. Neither calling a task nor returning from
/// one is a cancellation point, so a result passes up through any number of timeouts. Another
/// library's awaitable is waited for, and `cancellable` can ask it to stop.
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
    if (frame_) [[unlikely]] {
      frame_.destroy();
    }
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

/// Runs `frame`, which has just been pushed with `entry` on the running fiber's stack. True if it
/// ended or yielded without waiting, after which `is_popped()`. It runs inside this call, and not
/// by symmetric transfer, which GCC makes a tail call only in optimised builds.
template <class IsPopped>
[[gnu::always_inline]] inline bool run_frame(StackEntry& entry, StackEntry::Frame frame,
                                             IsPopped is_popped) noexcept {
  frame.resume();
  if (entry.failed()) [[unlikely]] {
    this_thread.failing = false;
    return true;
  }
  if (is_popped()) [[likely]] {
    return true;
  }
  return false;
}

[[gnu::always_inline]] inline bool run_frame(StackEntry& entry, StackEntry::Frame frame) noexcept {
  return run_frame(entry, frame, [&entry] { return this_fiber().top() == entry.caller(); });
}

/// The operation of running a task. The task leaves its outcome here, so that its frame can be
/// freed as soon as it ends.
template <class T>
class [[nodiscard("write co_await")]] Call : public Operation<Call<T>>, public StackEntry {
 public:
  Call() = default;
  explicit Call(Task<T>&& task) { hold(std::move(task)); }
  Call(Call&& other) noexcept : StackEntry(std::move(other)) {}
  Call& operator=(Call&&) = delete;
  ~Call() = default;

  /// For a `Call` that was made without a task.
  void hold(Task<T>&& task) {
    if (!task.frame_) [[unlikely]] {
      fail(Errc::misuse, "co_await of a task that was already awaited or moved from");
    }
    StackEntry::hold(std::exchange(task.frame_, nullptr));
  }

  [[gnu::always_inline]] bool begin() noexcept {
    const Frame frame = held_frame();
    this_fiber().push(*this, frame);
    if (!spend_budget_on_call()) [[unlikely]] {
      Fiber::put_off_call();
      return false;
    }
    return run_frame(*this, frame);
  }

  using StackEntry::failed;
  Error error() noexcept { return Error(exception()); }

  T value() {
    if constexpr (!std::is_void_v<T>) return result.take();
  }

  [[no_unique_address]] ReturnSlot<T> result;
};

/// Takes over a task that the caller must have given up.
template <class A>
auto call_task(A&& task) {
  static_assert(!std::is_lvalue_reference_v<A>,
                "a task is awaited once, so it must be moved: write std::move(task)");
  using Given = std::remove_cvref_t<A>;
  return Call<typename Given::value_type>(static_cast<Given&&>(task));
}

/// As the default argument of `get_return_object`, it says where the coroutine is.
struct CoroutinePlace {
#if defined(__clang__)
  // Clang refuses the builtin if <source_location> has come from a precompiled header.
  CoroutinePlace(std::source_location where = std::source_location::current()) noexcept
      : place(where) {}
#else
  // GCC 13 refuses `std::source_location::current()` in a call that it makes for a coroutine.
  CoroutinePlace(const void* where = __builtin_source_location()) noexcept
      : place(__builtin_bit_cast(std::source_location, where)) {}
#endif

  std::source_location place;
};

struct TaskPromiseBase : PromiseBase {
  static std::suspend_always initial_suspend() noexcept { return {}; }

  static std::suspend_never final_suspend() noexcept {
    this_fiber().pop();
    return {};
  }

  static void unhandled_exception() noexcept { Fiber::fail_top(); }

  template <class A>
  static decltype(auto) await_transform(A&& awaitable) {
    if constexpr (IsOperation<A>) {
      return static_cast<A&>(awaitable);
    } else if constexpr (is_task<std::remove_cvref_t<A>>) {
      return call_task(std::forward<A>(awaitable));
    } else if constexpr (HasAwaiter<A>) {
      return Foreign<A&&>(std::forward<A>(awaitable));
    } else if constexpr (requires { awaitable.next().await_ready(); }) {
      static_assert(never<A>,
                    "a generator is read an item at a time: write "
                    "while (auto item = co_await generator.next())");
      return Checkpoint();
    } else {
      static_assert(!std::is_invocable_v<A>,
                    "a function cannot be awaited, but its result can: write co_await f()");
      static_assert(std::is_invocable_v<A>,
                    "this is not awaitable: leave out co_await, or, if the call blocks, write "
                    "co_await leat::blocking(f, args...)");
      return Checkpoint();
    }
  }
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

  static ReturnSlot<T>& result() noexcept {
    return static_cast<Call<T>*>(this_fiber().top())->result;
  }
};

template <>
struct Returns<void> : TaskPromiseBase {
  static void return_void() noexcept {}
};

template <class T>
struct TaskPromise : Returns<T> {
  template <class Item>
  static std::suspend_never yield_value(Item&& /*item*/) noexcept {
    static_assert(never<Item>, "a task cannot co_yield: make it return leat::Generator<T>");
    return {};
  }

  Task<T> get_return_object(CoroutinePlace where = {}) noexcept {
    this->suspended_at = where.place;
    // A handle to the base finds the same frame, as long as the two have one layout.
    static_assert(sizeof(TaskPromise) == sizeof(PromiseBase));
    return Task<T>(std::coroutine_handle<PromiseBase>::from_promise(*this));
  }
};

}  // namespace detail
}  // namespace leat
