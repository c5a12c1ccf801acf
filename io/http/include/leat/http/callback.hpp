#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include <leat/runtime/task.hpp>

namespace leat::http {

/// Holds a function that takes references to `Arguments`, and returns either `Task<T>` or a plain
/// `T`. `Handler`, `Middleware`, `Body::Producer` and `Response::Takeover` are each one of these,
/// and a lambda converts to them.
///
/// Unlike `std::function`, it takes a function that cannot be copied: copies of a callback share
/// the one function, which lasts until the last of them is destroyed. A call is as safe from
/// several threads as that function is.
template <class T, class... Arguments>
class Callback {
 public:
  /// An empty one, which must not be called.
  Callback() = default;

  /// Takes over `fn`.
  template <class F>
    requires(!std::same_as<F, Callback> && std::invocable<F&, Arguments&...>)
  Callback(F fn) : Callback(std::in_place, std::make_shared<F>(std::move(fn))) {}

  /// One that only refers to `fn`, and so allocates nothing. `fn` must outlive its calls.
  template <class F>
  static Callback borrow(F& fn) noexcept {
    return Callback(std::in_place, std::shared_ptr<F>(std::shared_ptr<F>(), &fn));
  }

  /// False if it is empty.
  explicit operator bool() const noexcept { return fn_ != nullptr; }

  /// Gives the call as a task, whichever kind of function this holds. The callback and the
  /// arguments must outlive the task. Cancellation, and failure: as for the function.
  Task<T> operator()(Arguments&... arguments) const { return call_(fn_.get(), arguments...); }

  /// Whether the function returns a plain `T`, and so never waits.
  [[nodiscard]] bool is_plain() const noexcept { return call_plain_ != nullptr; }
  /// Calls the function now, without the cost of a task. Only if it `is_plain`.
  T call_plain(Arguments&... arguments) const { return call_plain_(fn_.get(), arguments...); }

 private:
  template <class F>
  Callback(std::in_place_t /*tag*/, std::shared_ptr<F> fn) noexcept : fn_(std::move(fn)) {
    using Returned = std::invoke_result_t<F&, Arguments&...>;
    if constexpr (std::same_as<Returned, Task<T>>) {
      call_ = invoke<Task<T>, F>;
    } else {
      static_assert(std::convertible_to<Returned, T>,
                    "a handler or middleware returns http::Response or leat::Task<http::Response>, "
                    "and the producer of a body returns leat::Task<>");
      call_ = invoke_in_task<F>;
      call_plain_ = invoke<T, F>;
    }
  }

  template <class Returned, class F>
  static Returned invoke(void* fn, Arguments&... arguments) {
    return (*static_cast<F*>(fn))(arguments...);
  }

  template <class F>
  static Task<T> invoke_in_task(void* fn, Arguments&... arguments) {
    co_return invoke<T, F>(fn, arguments...);
  }

  std::shared_ptr<void> fn_;
  Task<T> (*call_)(void*, Arguments&...) = nullptr;
  T (*call_plain_)(void*, Arguments&...) = nullptr;
};

}  // namespace leat::http
