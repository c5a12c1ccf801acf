#pragma once

// An awaitable from another library resumes the coroutine that it is given on whatever thread it
// likes. So it is given a small relay coroutine, which wakes the real task on its own loop.

#include <coroutine>
#include <exception>
#include <string_view>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/slot.hpp>

namespace leat::detail {

template <class A>
decltype(auto) awaiter_of(A&& awaitable) {
  if constexpr (requires { std::forward<A>(awaitable).operator co_await(); }) {
    return std::forward<A>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<A>(awaitable)); }) {
    return operator co_await(std::forward<A>(awaitable));
  } else {
    return static_cast<A&>(awaitable);
  }
}

template <class A>
concept HasAwaiter =
    requires(A&& awaitable) { awaiter_of(std::forward<A>(awaitable)).await_ready(); };

/// A coroutine that starts at once, and wakes the fiber that made it when it ends.
struct Relay {
  struct promise_type {
    Fiber& fiber = this_fiber();

    promise_type() = default;
    promise_type(const promise_type&) = delete;
    promise_type& operator=(const promise_type&) = delete;
    ~promise_type() { fiber.wake(); }

    static Relay get_return_object() noexcept { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() noexcept {}
    static void unhandled_exception() noexcept { std::terminate(); }
  };
};

/// `A` is a reference if the awaitable is borrowed.
template <class A>
class [[nodiscard("write co_await")]] Foreign : public Operation<Foreign<A>>, Wait {
  using Given = decltype(awaiter_of(std::declval<A>()).await_resume());
  using T =
      std::conditional_t<std::is_lvalue_reference_v<Given>, Given, std::remove_cvref_t<Given>>;

 public:
  explicit Foreign(A&& awaitable) : awaitable_(std::forward<A>(awaitable)) {}

  bool start() {
    relay(*this);
    this_fiber().park(*this);
    return false;
  }

  [[nodiscard]] bool failed() const noexcept { return !result_.full(); }

  Error error() {
    if (exception_) return Error(exception_);
    return {Errc::cancelled, "a foreign awaitable destroyed the coroutine that awaited it"};
  }

  T value() { return result_.take(); }

 private:
  static Relay relay(Foreign& self) {
    try {
      if constexpr (std::is_void_v<T>) {
        co_await std::forward<A>(self.awaitable_);
        self.result_.fill([] {});
      } else {
        self.result_.put(co_await std::forward<A>(self.awaitable_));
      }
    } catch (...) {
      self.exception_ = std::current_exception();
    }
  }

  // There is no common way to cancel an awaitable, so it runs to its end.
  void cancel(Fiber& /*fiber*/) noexcept override {}
  [[nodiscard]] std::string_view describe() const noexcept override {
    return "a foreign awaitable";
  }
  [[nodiscard]] EndedBy ended_by() const noexcept override { return EndedBy::other_thread; }

  A awaitable_;
  Slot<T> result_;
  std::exception_ptr exception_;
};

}  // namespace leat::detail
