#pragma once

#include <memory>
#include <optional>
#include <utility>

namespace leat::detail {

/// Room for one result, whether that is a value, a reference or nothing.
template <class T>
class Slot {
 public:
  template <class U>
  void put(U&& value) {
    value_.emplace(std::forward<U>(value));
  }
  /// Stores what `make` returns.
  template <class Make>
  void fill(Make&& make) {
    put(std::forward<Make>(make)());
  }

  [[nodiscard]] bool full() const noexcept { return value_.has_value(); }
  T& get() noexcept { return *value_; }
  [[nodiscard]] const T& get() const noexcept { return *value_; }
  T take() { return std::move(*value_); }

 private:
  std::optional<T> value_;
};

template <class T>
class Slot<T&> {
 public:
  void put(T& value) noexcept { value_ = std::addressof(value); }
  template <class Make>
  void fill(Make&& make) {
    put(std::forward<Make>(make)());
  }

  [[nodiscard]] bool full() const noexcept { return value_ != nullptr; }
  [[nodiscard]] T& get() const noexcept { return *value_; }
  T& take() noexcept { return *value_; }

 private:
  T* value_ = nullptr;
};

template <>
class Slot<void> {
 public:
  template <class Make>
  void fill(Make&& make) {
    std::forward<Make>(make)();
    full_ = true;
  }

  [[nodiscard]] bool full() const noexcept { return full_; }
  void get() const noexcept {}
  void take() noexcept {}

 private:
  bool full_ = false;
};

}  // namespace leat::detail
