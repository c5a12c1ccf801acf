#pragma once

#include <memory>
#include <new>
#include <utility>

namespace leat::detail {

/// Which way to lay out the code.
enum class Presence : bool { rare, usual };

/// A part of an operation that is made late or destroyed early. `std::optional` would store to its
/// flag as it is destroyed, and in a coroutine's frame the compiler cannot drop that.
template <class T, Presence presence = Presence::usual>
class Maybe {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): that would need a default for the value.
  Maybe() noexcept {}
  template <class... Args>
  explicit Maybe(std::in_place_t /*tag*/, Args&&... args)
      : value_(std::forward<Args>(args)...), present_(true) {}
  Maybe(const Maybe&) = delete;
  Maybe& operator=(const Maybe&) = delete;

  ~Maybe() {
    if (__builtin_expect(present_, presence == Presence::usual)) value_.~T();
  }

  /// Only while it is empty.
  template <class... Args>
  [[gnu::always_inline]] T& emplace(Args&&... args) {
    ::new (static_cast<void*>(std::addressof(value_))) T(std::forward<Args>(args)...);
    present_ = true;
    return value_;
  }

  void reset() noexcept {
    if (std::exchange(present_, false)) value_.~T();
  }

  explicit operator bool() const noexcept { return present_; }
  T& operator*() noexcept { return value_; }
  T* operator->() noexcept { return std::addressof(value_); }
  const T* operator->() const noexcept { return std::addressof(value_); }

 private:
  union {
    T value_;
  };
  bool present_ = false;
};

}  // namespace leat::detail
