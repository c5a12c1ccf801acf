#pragma once

#include <exception>
#include <memory>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/promise_state.hpp>

namespace leat {

/// Carries one result from a callback to a task:
///
///     leat::Promise<int> promise;
///     library.start([promise](int answer) { promise.set_value(answer); });
///     int answer = co_await promise.wait();
///
/// Copies share the result. They may be used and destroyed on any thread, even after the waiter or
/// its runtime has gone. A move makes no copy, so promises can be kept in a vector that grows.
template <class T = void>
class Promise {
 public:
  Promise() = default;
  Promise(const Promise& other) noexcept : state_(other.state_) { state_->add_copy(); }

  /// Takes the place of `other`, which can still be used, but no longer counts as a copy.
  // NOLINTNEXTLINE(performance-move-constructor-init)
  Promise(Promise&& other) noexcept : state_(other.state_) { replace(other); }

  Promise& operator=(const Promise& other) noexcept {
    if (state_ != other.state_ || !counts_) *this = Promise(other);
    return *this;
  }

  Promise& operator=(Promise&& other) noexcept {
    if (this == &other) return *this;
    if (counts_) state_->remove_copy(this);
    state_ = other.state_;
    replace(other);
    return *this;
  }

  ~Promise() {
    if (counts_) state_->remove_copy(this);
  }

  /// The first result that is set counts. Later calls return false, and leave `value` alone.
  template <class U = T>
    requires(!std::is_void_v<T>)
  bool set_value(U&& value) const {
    return state_->settle([&] { state_->value.put(std::forward<U>(value)); });
  }
  bool set_value() const
    requires std::is_void_v<T>
  {
    return state_->settle([] {});
  }

  /// Makes the wait throw `exception`. Fails with `Errc::misuse` if that is null.
  bool set_exception(std::exception_ptr exception) const {
    if (!exception) detail::fail(Errc::misuse, "Promise::set_exception with a null exception");
    return state_->fail(detail::Error(std::move(exception)));
  }

  /// Makes the wait fail with a `std::system_error`. `context` names what failed.
  bool set_error(std::error_code code, std::string_view context = "wait for a promise") const {
    return state_->fail(detail::Error(code, context));
  }

  /// Waits for the result, which is delivered once: another wait fails with `Errc::misuse`.
  ///
  /// Fails with `Errc::closed` when nobody can set it any more, which is when the promise has been
  /// copied and every copy but this one is gone. So give the setter a copy, not a reference.
  /// Cancellation: the result is either delivered or kept for the next wait.
  detail::PromiseWait<T> wait() const noexcept {
    state_->await_through(counts_ ? this : nullptr);
    return detail::PromiseWait<T>(state_);
  }

 private:
  void replace(Promise& other) noexcept {
    counts_ = std::exchange(other.counts_, false);
    state_->move_copy(&other, this);
  }

  std::shared_ptr<detail::PromisedValue<T>> state_ = std::make_shared<detail::PromisedValue<T>>();
  /// False once it has been moved from.
  bool counts_ = true;
};

}  // namespace leat
