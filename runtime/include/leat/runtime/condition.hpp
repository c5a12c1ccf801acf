#pragma once

#include <type_traits>
#include <utility>

#include <leat/runtime/detail/shortcut.hpp>
#include <leat/runtime/mutex.hpp>

namespace leat {

/// Lets tasks wait for a change in what a `Mutex` guards. Waiters are notified in order, and none
/// wakes without a notification. It is safe from any loop, and from plain threads.
class Condition {
 public:
  Condition() = default;
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  /// Tasks that still wait fail with `Errc::closed`.
  ~Condition();

  /// Unlocks the mutex, waits to be notified, and locks it again. Fails with `Errc::misuse` if
  /// `guard` does not hold it.
  ///
  /// Cancellation: a wait that has been notified returns, and any other takes no notification.
  /// Both first wait for the mutex, so `guard` holds it after a timeout too.
  detail::Fallible<> wait(Mutex::Guard& guard [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return detail::Fallible(wait_once(guard));
  }

  /// Waits as above for as long as `ready()` is false. That is called with the mutex held.
  template <class Predicate>
  auto wait(Mutex::Guard& guard [[clang::lifetimebound]], Predicate ready)
      [[clang::lifetimebound]] {
    static_assert(std::is_invocable_r_v<bool, Predicate&>,
                  "the condition is tested again after each notification: write "
                  "wait(guard, [&] { return condition; })");
    return detail::Shortcut<void, Until<Predicate>>({*this, guard, std::move(ready)});
  }

  /// Wakes the task that has waited longest, if there is one. The mutex need not be held.
  void notify_one() noexcept;
  /// Wakes every task that waits.
  void notify_all() noexcept;

 private:
  class Notified;

  template <class Predicate>
  struct Until {
    bool try_now() { return guard.owns_lock() && ready(); }

    Task<Result<>> wait() {
      while (true) {
        Result<> notified = co_await condition.wait_once(guard);
        if (!notified || ready()) co_return notified;
      }
    }

    Condition& condition;
    Mutex::Guard& guard;
    Predicate ready;
  };

  Task<Result<>> wait_once(Mutex::Guard& guard);

  detail::Lock lock_;
  detail::WaitList<Notified> waiters_{lock_, "a condition to be notified"};
};

}  // namespace leat
