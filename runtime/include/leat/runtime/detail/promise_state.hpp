#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/detail/wait_list.hpp>

namespace leat::detail {

/// What the copies of a `Promise` share, apart from the value. A copy is known by its address.
class PromiseState {
 public:
  class Taker : public Waiter {
   public:
    enum class Outcome { settled, abandoned, second_wait };

    Outcome outcome = Outcome::settled;

   private:
    [[nodiscard]] EndedBy ended_by() const noexcept override { return EndedBy::either; }
  };

  void add_copy() noexcept;
  void remove_copy(const void* copy) noexcept;
  void move_copy(const void* from, const void* to) noexcept;
  /// Says that `copy` is the waiter's, and so is not expected to set the result.
  void await_through(const void* copy) noexcept;

  /// Calls `store` and wakes the waiter, unless there is a result already.
  template <class Store>
  bool settle(Store store) {
    const Guard guard(lock_);
    if (settled_) return false;
    store();
    settled_ = true;
    serve();
    return true;
  }

  bool fail(Error error) {
    return settle([&] { error_ = std::move(error); });
  }

  /// As `Operation::start`.
  bool start(Taker& taker) noexcept;

  // For a taker that has finished.
  [[nodiscard]] bool failed(const Taker& taker) const noexcept;
  [[nodiscard]] Error error(const Taker& taker) const;

 private:
  // These two need the lock.
  bool complete(Taker& taker) noexcept;
  void serve() noexcept;

  // Most promises are set by another thread, once, so owning the lock would only cost a revocation.
  Lock lock_{Lock::Shared{}};
  WaitList<Taker> takers_{lock_, "a promise"};
  Error error_;
  std::size_t copies_ = 1;
  const void* awaited_copy_ = nullptr;
  bool ever_copied_ = false;
  bool settled_ = false;
  bool taken_ = false;
};

template <class T>
struct PromisedValue : PromiseState {
  Slot<T> value;
};

template <class T>
class [[nodiscard("write co_await")]] PromiseWait final : public Operation<PromiseWait<T>>,
                                                          PromiseState::Taker {
 public:
  explicit PromiseWait(std::shared_ptr<PromisedValue<T>> state) noexcept
      : state_(std::move(state)) {}

  bool start() noexcept { return state_->start(*this); }
  [[nodiscard]] bool failed() const noexcept { return state_->failed(*this); }
  Error error() { return state_->error(*this); }
  T value() { return state_->value.take(); }

 private:
  std::shared_ptr<PromisedValue<T>> state_;
};

}  // namespace leat::detail
