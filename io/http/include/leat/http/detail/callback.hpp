#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include <leat/runtime/task.hpp>

namespace leat::http::detail {

/// Holds a function of `Argument&` that returns `Task<T>` or a plain `T`. Unlike `std::function`,
/// it takes one that cannot be copied: copies share it.
template <class T, class Argument>
class Callback {
 public:
  Callback() = default;

  template <class F>
    requires(!std::same_as<F, Callback> && std::invocable<F&, Argument&>)
  Callback(F fn) : fn_(std::make_shared<F>(std::move(fn))), call_(call<F>) {}

  explicit operator bool() const noexcept { return fn_ != nullptr; }
  Task<T> operator()(Argument& argument) const { return call_(fn_.get(), argument); }

 private:
  template <class F>
  static Task<T> call(void* erased, Argument& argument) {
    using Returned = std::invoke_result_t<F&, Argument&>;
    F& fn = *static_cast<F*>(erased);
    if constexpr (std::same_as<Returned, Task<T>>) {
      return fn(argument);
    } else {
      static_assert(std::convertible_to<Returned, T>,
                    "a handler returns http::Response or leat::Task<http::Response>, and the "
                    "producer of a body returns leat::Task<>");
      return call_plain(fn, argument);
    }
  }

  template <class F>
  static Task<T> call_plain(F& fn, Argument& argument) {
    co_return fn(argument);
  }

  std::shared_ptr<void> fn_;
  Task<T> (*call_)(void*, Argument&) = nullptr;
};

}  // namespace leat::http::detail
