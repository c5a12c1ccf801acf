#pragma once

// A lease is a permit and an item. Whoever holds a permit finds an idle item or may make one, so
// the semaphore alone bounds the pool and keeps its waiters in order.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/shortcut.hpp>
#include <leat/runtime/semaphore.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat {

/// What a pool does with an item whose lease is destroyed by a cancellation or an exception.
enum class Interrupted : bool {
  discard,  ///< For an item that may be in the middle of a conversation, such as a connection.
  reuse,    ///< For one that is fit for the next caller whatever the last did, such as a buffer.
};

/// A bounded set of reusable items, such as connections. Waiters are served in order.
/// It is safe from any loop, and from plain threads. It must outlive its leases.
template <class T>
class Pool {
  struct Node;

 public:
  class Lease;

  /// Makes up to `capacity` items, each when it is first needed, with `factory()`. That returns a
  /// `T` or a `Task<T>`. It runs in the task that asks, so several calls may overlap.
  /// Fails with `Errc::misuse` if `capacity` is zero.
  template <class Factory>
  Pool(std::size_t capacity, Factory factory, Interrupted interrupted = Interrupted::discard);

  /// Lends `items`, and makes no others, so each that is discarded leaves the pool smaller.
  /// Fails with `Errc::misuse` if there are none.
  Pool(std::vector<T> items, Interrupted interrupted);

  /// Does not compile, and says to choose an `Interrupted`.
  template <class Never = void>
  explicit Pool(std::vector<T> items) : Pool(std::move(items), Interrupted::discard) {
    static_assert(detail::never<Never>,
                  "a pool without a factory cannot replace an item, so say what becomes of one "
                  "whose user is cancelled or fails: write Pool(items, leat::Interrupted::discard) "
                  "or Pool(items, leat::Interrupted::reuse)");
  }

  /// Waits for an item, and gives a `Lease`. Throws what the factory throws, and the next waiter
  /// then tries again. A pool without a factory fails with `Errc::closed` once every item has been
  /// discarded. Cancellation: the lease is delivered, or nothing is taken. It cancels the factory.
  auto acquire() [[clang::lifetimebound]] { return detail::Shortcut<Lease, Request>({*this}); }

  /// Empty if no item is idle. It never calls the factory.
  [[nodiscard]] std::optional<Lease> try_acquire() noexcept;

  /// How many items may be out at once.
  [[nodiscard]] std::size_t capacity() const noexcept {
    const detail::Guard guard(lock_);
    return capacity_;
  }

 private:
  // An item stays in its node, so lending it and taking it back neither move nor allocate.
  struct Node : detail::ListNode {
    explicit Node(T&& given) : item(std::move(given)) {}
    T item;
  };

  struct IdleList : detail::List<Node> {
    ~IdleList() {
      while (!this->empty()) delete &this->pop_front();
    }
  };

  struct Request {
    std::optional<Lease> try_now() noexcept { return pool.try_acquire(); }
    Task<Result<Lease>> wait() { return pool.wait_for_item(); }
    Pool& pool;
  };

  Pool(Interrupted interrupted, std::size_t capacity)
      : capacity_(capacity), interrupted_(interrupted) {
    if (capacity == 0) detail::fail(Errc::misuse, "a pool needs room for at least one item");
  }

  Task<Result<Lease>> wait_for_item();
  std::unique_ptr<Node> take_idle() noexcept;
  void put_idle(std::unique_ptr<Node> node) noexcept;
  void shrink() noexcept;

  mutable detail::Lock lock_;
  std::size_t capacity_;
  Interrupted interrupted_;
  std::function<Task<T>()> make_;
  IdleList idle_;
  Semaphore permits_{capacity_, "an item from a pool"};
};

/// Points to an item, and returns it to the pool when it is destroyed, on whatever thread. If a
/// cancellation or an exception destroys it, the item is treated as the pool's `Interrupted` says.
/// That includes a lease that was given to a losing operand of `when_any`, even one that never
/// started. A lease that survives a caught exception or a timeout cannot know of it, so call
/// `discard` then.
template <class T>
class [[nodiscard(
    "the item goes back at once unless the lease is kept: write auto lease = ...")]] Pool<T>::
    Lease {
 public:
  Lease(Lease&&) noexcept = default;

  Lease& operator=(Lease&& other) noexcept {
    Lease taken(std::move(other));
    std::swap(pool_, taken.pool_);
    std::swap(permit_, taken.permit_);
    std::swap(node_, taken.node_);
    return *this;
  }

  ~Lease() {
    if (node_ && pool_->interrupted_ == Interrupted::discard && failed_or_cancelled()) discard();
    release();
  }

  /// False once it has been released, discarded or moved from. It then points to nothing.
  explicit operator bool() const noexcept { return node_ != nullptr; }
  T& operator*() const noexcept [[clang::lifetimebound]] { return node_->item; }
  T* operator->() const noexcept [[clang::lifetimebound]] { return std::addressof(node_->item); }

  /// Returns the item now.
  void release() noexcept {
    if (node_) pool_->put_idle(std::move(node_));
    permit_.release();
  }

  /// Destroys an item that is broken. A pool with a factory makes another when it needs one.
  void discard() noexcept {
    if (!node_) return;
    node_.reset();
    if (pool_->make_) {
      permit_.release();
    } else {
      permit_.forget();
      pool_->shrink();
    }
  }

 private:
  friend Pool;

  Lease(Pool& pool, Semaphore::Permit permit, std::unique_ptr<Node> node) noexcept
      : pool_(&pool), permit_(std::move(permit)), node_(std::move(node)) {}

  Pool* pool_;
  Semaphore::Permit permit_;
  std::unique_ptr<Node> node_;
};

template <class T>
template <class Factory>
Pool<T>::Pool(std::size_t capacity, Factory factory, Interrupted interrupted)
    : Pool(interrupted, capacity) {
  static_assert(std::is_invocable_v<Factory&>,
                "a pool takes a function that makes an item: write [] { return T(...); }");
  // Shared only because std::function cannot hold a factory that cannot be copied.
  make_ = [held = std::make_shared<Factory>(std::move(factory))] {
    return detail::call_in_task<T>(*held);
  };
}

template <class T>
Pool<T>::Pool(std::vector<T> items, Interrupted interrupted) : Pool(interrupted, items.size()) {
  for (T& item : items) put_idle(std::make_unique<Node>(std::move(item)));
}

template <class T>
auto Pool<T>::try_acquire() noexcept -> std::optional<Lease> {
  std::optional<Semaphore::Permit> permit = permits_.try_acquire();
  if (!permit) return std::nullopt;
  std::unique_ptr<Node> node = take_idle();
  if (!node) return std::nullopt;
  return Lease(*this, std::move(*permit), std::move(node));
}

template <class T>
auto Pool<T>::wait_for_item() -> Task<Result<Lease>> {
  Result<Semaphore::Permit> permit = co_await attempt(permits_.acquire());
  if (!permit) co_return detail::Error(Errc::closed, "acquire from a pool with no items left");
  std::unique_ptr<Node> node = take_idle();
  if (!node) {
    Result<T> made = co_await attempt(make_());
    if (!made) co_return made.failure();
    node = std::make_unique<Node>(std::move(*made));
  }
  co_return Lease(*this, std::move(*permit), std::move(node));
}

template <class T>
auto Pool<T>::take_idle() noexcept -> std::unique_ptr<Node> {
  const detail::Guard guard(lock_);
  if (idle_.empty()) return nullptr;
  // The one that was used last is the least likely to have gone stale.
  Node& node = idle_.back();
  node.unlink();
  return std::unique_ptr<Node>(&node);
}

template <class T>
void Pool<T>::put_idle(std::unique_ptr<Node> node) noexcept {
  const detail::Guard guard(lock_);
  idle_.push_back(*node.release());
}

template <class T>
void Pool<T>::shrink() noexcept {
  {
    const detail::Guard guard(lock_);
    if (--capacity_ > 0) return;
  }
  permits_.close();
}

}  // namespace leat
