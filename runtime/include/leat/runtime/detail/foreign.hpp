#pragma once

// An awaitable from another library resumes the coroutine that it is given on whatever thread it
// likes. So it is given a small relay coroutine, which wakes the real task on its own loop.

#include <atomic>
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

/// The part of a foreign wait that does not depend on its type. As a job, it is the news that the
/// awaitable has finished, on its way to the fiber's loop.
class ForeignWait : public Wait, Job {
 public:
  ForeignWait() = default;
  /// Operations move only before they start, when there is nothing to carry over.
  ForeignWait(ForeignWait&& /*other*/) noexcept {}

  /// From any thread. The wait may be gone by the time this returns.
  void finish() noexcept;

 protected:
  ~ForeignWait() = default;

  /// Call it before the awaitable starts.
  void prepare() noexcept;
  /// False if there is no way to ask.
  virtual bool ask_to_stop() noexcept = 0;
  [[nodiscard]] virtual bool has_result() const noexcept = 0;

 private:
  void run() noexcept override;
  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;
  [[nodiscard]] EndedBy ended_by() const noexcept override { return EndedBy::other_thread; }

  Fiber* fiber_ = nullptr;
  Home* home_ = nullptr;
  /// It only saves a needless request to stop, so relaxed is enough.
  std::atomic<bool> finished_{false};
  bool asked_to_stop_ = false;
};

/// A coroutine that starts at once, and finishes its wait when it ends or is destroyed.
struct Relay {
  struct promise_type {
    ForeignWait& wait;

    explicit promise_type(ForeignWait& its_wait) noexcept : wait(its_wait) {}
    promise_type(const promise_type&) = delete;
    promise_type& operator=(const promise_type&) = delete;
    ~promise_type() { wait.finish(); }

    static Relay get_return_object() noexcept { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() noexcept {}
    static void unhandled_exception() noexcept { std::terminate(); }
  };
};

/// There is no common way to cancel an awaitable, so without a function it runs to its end.
struct NoCancelFunction {};

/// `A` is a reference if the awaitable is borrowed.
template <class A, class Cancel = NoCancelFunction>
class [[nodiscard("write co_await")]] Foreign final : public Operation<Foreign<A, Cancel>>,
                                                      public ForeignWait {
  using Given = decltype(awaiter_of(std::declval<A>()).await_resume());
  using T =
      std::conditional_t<std::is_lvalue_reference_v<Given>, Given, std::remove_cvref_t<Given>>;

 public:
  explicit Foreign(A&& awaitable, Cancel cancel_function = {})
      : awaitable_(std::forward<A>(awaitable)), cancel_function_(std::move(cancel_function)) {}

  bool start() {
    prepare();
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

  bool ask_to_stop() noexcept override {
    if constexpr (std::is_invocable_v<Cancel&>) cancel_function_();
    return std::is_invocable_v<Cancel&>;
  }
  [[nodiscard]] bool has_result() const noexcept override { return result_.full(); }

  A awaitable_;
  [[no_unique_address]] Cancel cancel_function_;
  Slot<T> result_;
  std::exception_ptr exception_;
};

}  // namespace leat::detail
