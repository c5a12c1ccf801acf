#pragma once

#include <concepts>
#include <exception>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/error.hpp>

namespace leat {

/// What `attempt` gives: a value, or the failure that would have been thrown.
template <class T = void>
class [[nodiscard]] Result {
 public:
  Result()
    requires std::is_void_v<T>
  = default;

  /// A success that holds `value`.
  template <class U = T>
    requires(!std::same_as<std::remove_cvref_t<U>, Result> &&
             !std::same_as<std::remove_cvref_t<U>, detail::Error> && std::convertible_to<U, T>)
  Result(U&& value) {
    value_.put(std::forward<U>(value));
  }

  Result(detail::Error failure) noexcept : failure_(std::move(failure)) {}

  /// True when there was no failure.
  explicit operator bool() const noexcept { return !failure_; }

  /// The value. Throws the failure if there is one.
  decltype(auto) operator*() & { return check(), value_.get(); }
  decltype(auto) operator*() const& { return check(), value_.get(); }
  T operator*() && { return check(), value_.take(); }
  auto* operator->() { return std::addressof(**this); }
  auto* operator->() const { return std::addressof(**this); }
  /// The same as `*`, under the name that `Timed` and `std::optional` have for it.
  decltype(auto) value() & { return **this; }
  [[nodiscard]] decltype(auto) value() const& { return **this; }
  T value() && { return *std::move(*this); }

  /// The failure's code: `Errc::exception` if it is not a `std::system_error`, and zero on success.
  [[nodiscard]] std::error_code error() const noexcept { return failure_.code(); }
  /// The failure's text, which names the operation and its target. Empty on success.
  [[nodiscard]] std::string message() const { return failure_.message(); }
  /// The failure as it would have been thrown. Null on success.
  [[nodiscard]] std::exception_ptr exception() const noexcept { return failure_.exception(); }
  /// For passing the failure on to a `Result` of another type.
  [[nodiscard]] const detail::Error& failure() const noexcept { return failure_; }

 private:
  void check() const {
    if (failure_) failure_.raise();
  }

  detail::Slot<T> value_;
  detail::Error failure_;
};

}  // namespace leat
