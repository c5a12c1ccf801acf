#pragma once

#include <memory>
#include <optional>
#include <type_traits>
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

/// A `Slot` that does not know whether it is full, for a value that needs no destructor.
template <class T>
class BareSlot {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): that would need a default for the value.
  BareSlot() noexcept {}

  template <class U>
  void put(U&& value) {
    std::construct_at(std::addressof(value_), std::forward<U>(value));
  }

  T& get() noexcept { return value_; }
  [[nodiscard]] const T& get() const noexcept { return value_; }
  T take() { return std::move(value_); }

 private:
  union {
    std::remove_const_t<T> value_;
  };
};

template <>
class BareSlot<void> {};

/// Room for what a task returns. How the task ended says whether it is full.
template <class T>
using ReturnSlot = std::conditional_t<std::is_void_v<T> || (std::is_object_v<T> &&
                                                            std::is_trivially_destructible_v<T>),
                                      BareSlot<T>, Slot<T>>;

}  // namespace leat::detail
