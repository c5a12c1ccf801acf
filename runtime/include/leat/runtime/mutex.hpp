#pragma once

#include <optional>
#include <utility>

#include <leat/runtime/semaphore.hpp>

namespace leat {

class Condition;

/// A lock that a task may hold across a `co_await`. Waiters get it in order. It is not recursive.
/// It is safe from any loop, and from plain threads. It must outlive its guards.
class Mutex {
  class Lock;

 public:
  class Guard;

  /// Waits for the mutex, and gives a `Guard`: `auto guard = co_await mutex.lock();`.
  /// Cancellation: the guard is delivered, or the mutex is not taken.
  Lock lock() noexcept [[clang::lifetimebound]];

  /// Takes the mutex without waiting, or gives an empty optional if it is held.
  [[nodiscard]] std::optional<Guard> try_lock() noexcept;

 private:
  Semaphore semaphore_{1, "a mutex"};
};

/// Unlocks the mutex when it is destroyed, on whatever thread.
class [[nodiscard(
    "the mutex is unlocked at once unless the guard is kept: write auto guard = ...")]] Mutex::
    Guard {
 public:
  /// Unlocks now. Does nothing the second time.
  void unlock() noexcept { permit_.release(); }
  /// False once it has been unlocked or moved from.
  [[nodiscard]] bool owns_lock() const noexcept { return permit_.count() > 0; }

 private:
  friend Mutex;
  friend Condition;

  Guard(Mutex& mutex, Semaphore::Permit permit) noexcept
      : mutex_(&mutex), permit_(std::move(permit)) {}

  Mutex* mutex_;
  Semaphore::Permit permit_;
};

class [[nodiscard("write co_await")]] Mutex::Lock final : public detail::Operation<Lock> {
 public:
  explicit Lock(Mutex& mutex) noexcept : mutex_(mutex), acquire_(mutex.semaphore_, 1) {}

  bool start() noexcept { return acquire_.start(); }
  [[nodiscard]] bool failed() const noexcept { return acquire_.failed(); }
  detail::Error error() { return acquire_.error(); }
  Guard value() noexcept { return {mutex_, acquire_.value()}; }

 private:
  Mutex& mutex_;
  Semaphore::Acquire acquire_;
};

inline Mutex::Lock Mutex::lock() noexcept {
  return Lock(*this);
}

}  // namespace leat
