#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include <leat/runtime/task.hpp>

namespace leat::http::detail {

/// Holds a function of `Arguments` that returns `Task<T>` or a plain `T`. Unlike `std::function`,
/// it takes one that cannot be copied: copies share it.
template <class T, class... Arguments>
class Callback {
 public:
  Callback() = default;

  template <class F>
    requires(!std::same_as<F, Callback> && std::invocable<F&, Arguments&...>)
  Callback(F fn) : fn_(std::make_shared<F>(std::move(fn))), call_(call<F>) {}

  /// One that allocates nothing, and lasts as long as `fn`.
  template <class F>
  static Callback borrow(F& fn) noexcept {
    Callback borrowed;
    borrowed.fn_ = std::shared_ptr<void>(std::shared_ptr<void>(), &fn);
    borrowed.call_ = call<F>;
    return borrowed;
  }

  explicit operator bool() const noexcept { return fn_ != nullptr; }
  Task<T> operator()(Arguments&... arguments) const { return call_(fn_.get(), arguments...); }

 private:
  template <class F>
  static Task<T> call(void* erased, Arguments&... arguments) {
    using Returned = std::invoke_result_t<F&, Arguments&...>;
    F& fn = *static_cast<F*>(erased);
    if constexpr (std::same_as<Returned, Task<T>>) {
      return fn(arguments...);
    } else {
      static_assert(std::convertible_to<Returned, T>,
                    "a handler or middleware returns http::Response or leat::Task<http::Response>, "
                    "and the producer of a body returns leat::Task<>");
      return call_plain(fn, arguments...);
    }
  }

  template <class F>
  static Task<T> call_plain(F& fn, Arguments&... arguments) {
    co_return fn(arguments...);
  }

  std::shared_ptr<void> fn_;
  Task<T> (*call_)(void*, Arguments&...) = nullptr;
};

}  // namespace leat::http::detail
