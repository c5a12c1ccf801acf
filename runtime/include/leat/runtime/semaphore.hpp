#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include <leat/runtime/detail/queued.hpp>

namespace leat {

/// A count of permits, for limiting how many tasks do something at once. Waiters are served
/// strictly in order, so one that needs many permits is not starved by those that need few.
/// It is safe from any loop, and from plain threads. It must outlive its permits.
class Semaphore {
 public:
  class Permit;
  class Acquire;

  /// `what` completes "waits for ..." in a task dump, and must outlive the semaphore.
  explicit Semaphore(std::size_t permits, std::string_view what = "a semaphore") noexcept
      : available_(permits), waiters_(lock_, what) {}
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  /// Tasks that still wait fail with `Errc::closed`.
  ~Semaphore() { close(); }

  /// Waits for `count` permits, and gives a `Permit` that holds them. Fails with `Errc::closed`
  /// once the semaphore is closed. Cancellation: all of them are delivered, or none is taken.
  Acquire acquire(std::size_t count = 1) noexcept [[clang::lifetimebound]];

  /// Empty if there are too few permits, if a task waits, or if the semaphore is closed.
  [[nodiscard]] std::optional<Permit> try_acquire(std::size_t count = 1) noexcept;

  /// Adds permits. A `Permit` does this by itself for those that it holds.
  void release(std::size_t count = 1) noexcept;

  /// Makes the present waits and all later ones fail.
  void close() noexcept;

  /// How many permits nobody holds.
  [[nodiscard]] std::size_t available() const noexcept;

 private:
  // These two need the lock.
  bool take(std::size_t count) noexcept;
  void serve() noexcept;

  mutable detail::Lock lock_;
  bool closed_ = false;
  std::size_t available_;
  detail::WaitList<Acquire> waiters_;
};

/// Gives its permits back when it is destroyed, on whatever thread.
class [[nodiscard(
    "the permit is given back at once unless it is kept: write auto permit = ...")]] Semaphore::
    Permit {
 public:
  /// One that holds nothing.
  Permit() = default;
  Permit(Permit&& other) noexcept
      : semaphore_(other.semaphore_), count_(std::exchange(other.count_, 0)) {}

  Permit& operator=(Permit&& other) noexcept {
    Permit taken(std::move(other));
    std::swap(semaphore_, taken.semaphore_);
    std::swap(count_, taken.count_);
    return *this;
  }

  ~Permit() { release(); }

  /// Gives the permits back now.
  void release() noexcept {
    if (count_ > 0) semaphore_->release(std::exchange(count_, 0));
  }
  /// Uses the permits up, so that only `Semaphore::release` replaces them.
  void forget() noexcept { count_ = 0; }
  /// How many permits this holds.
  [[nodiscard]] std::size_t count() const noexcept { return count_; }

 private:
  friend Semaphore;

  Permit(Semaphore& semaphore, std::size_t count) noexcept
      : semaphore_(&semaphore), count_(count) {}

  Semaphore* semaphore_ = nullptr;
  std::size_t count_ = 0;
};

class [[nodiscard("write co_await")]] Semaphore::Acquire final : public detail::Queued<Acquire> {
 public:
  static constexpr std::string_view name = "acquire a permit or a lock";

  Acquire(Semaphore& semaphore, std::size_t count) noexcept
      : semaphore_(semaphore), count_(count) {}

  bool start() noexcept;
  Permit value() noexcept { return std::move(permit_); }

 private:
  friend Semaphore;

  // Those behind may need fewer permits than this one did.
  void withdrawn() noexcept override { semaphore_.serve(); }

  Semaphore& semaphore_;
  std::size_t count_;
  /// Held from the hand-off on, so that a result which nobody takes is given back too.
  Permit permit_;
};

inline Semaphore::Acquire Semaphore::acquire(std::size_t count) noexcept {
  return {*this, count};
}

}  // namespace leat
