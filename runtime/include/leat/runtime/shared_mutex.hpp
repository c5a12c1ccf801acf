#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <leat/runtime/semaphore.hpp>

namespace leat {

/// A lock for many readers or one writer, which a task may hold across a `co_await`. Waiters get it
/// in order, so readers who come after a waiting writer wait too, and nobody is starved. For that
/// reason a task must not lock it twice, even to read.
/// It is safe from any loop, and from plain threads. It must outlive its guards.
class SharedMutex {
  class Lock;

 public:
  class Guard;

  /// Waits until nobody else holds the mutex, and gives a `Guard`.
  /// Cancellation: the guard is delivered, or the mutex is not taken.
  Lock lock() noexcept [[clang::lifetimebound]];
  /// The same, but other readers may hold it too.
  Lock lock_shared() noexcept [[clang::lifetimebound]];

  /// Empty if the call without `try_` would wait.
  [[nodiscard]] std::optional<Guard> try_lock() noexcept;
  [[nodiscard]] std::optional<Guard> try_lock_shared() noexcept;

 private:
  /// A reader holds one permit, and a writer all of them.
  static constexpr std::size_t all_permits = SIZE_MAX;

  std::optional<Guard> try_take(std::size_t permits) noexcept;

  Semaphore semaphore_{all_permits, "a shared mutex"};
};

/// Unlocks the mutex when it is destroyed, on whatever thread.
class [[nodiscard(
    "the mutex is unlocked at once unless the guard is kept: write auto guard = "
    "...")]] SharedMutex::Guard {
 public:
  /// Unlocks now. Does nothing the second time.
  void unlock() noexcept { permit_.release(); }
  /// False once it has been unlocked or moved from.
  [[nodiscard]] bool owns_lock() const noexcept { return permit_.count() > 0; }

 private:
  friend SharedMutex;

  explicit Guard(Semaphore::Permit permit) noexcept : permit_(std::move(permit)) {}

  Semaphore::Permit permit_;
};

class [[nodiscard("write co_await")]] SharedMutex::Lock final : public detail::Operation<Lock> {
 public:
  Lock(Semaphore& semaphore, std::size_t permits) noexcept : acquire_(semaphore, permits) {}

  bool start() noexcept { return acquire_.start(); }
  [[nodiscard]] bool failed() const noexcept { return acquire_.failed(); }
  detail::Error error() { return acquire_.error(); }
  Guard value() noexcept { return Guard(acquire_.value()); }

 private:
  Semaphore::Acquire acquire_;
};

inline SharedMutex::Lock SharedMutex::lock() noexcept {
  return {semaphore_, all_permits};
}

inline SharedMutex::Lock SharedMutex::lock_shared() noexcept {
  return {semaphore_, 1};
}

}  // namespace leat
