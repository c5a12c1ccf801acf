#pragma once

// The items of a `Broadcast` and the places of its subscribers, for any type of item.
//
// Items are numbered as they are sent, and each is kept once, until every subscriber has had it or
// newer ones push it out. They are shared pointers, so that no code of the user's, such as a copy
// or a destructor, ever runs under the lock.

#include <cstddef>
#include <cstdint>
#include <memory>

#include <leat/runtime/detail/ring.hpp>
#include <leat/runtime/detail/wait_list.hpp>
#include <leat/runtime/error.hpp>

namespace leat::detail {

class BroadcastState {
 public:
  using Item = std::shared_ptr<const void>;

  /// One that finishes with neither an item nor a count has reached the end.
  struct Receiver : Waiter {
    Item item;
    std::uint64_t missed = 0;
  };

  class Subscription;

  explicit BroadcastState(std::size_t capacity) noexcept : capacity_(capacity) {}

  /// Gives the number of subscribers. Fails with `Errc::closed`.
  std::size_t send(const Item& item);
  void close() noexcept;
  [[nodiscard]] bool closed() noexcept;
  [[nodiscard]] std::size_t subscribers() noexcept;

 private:
  struct Entry {
    Item item;
    /// How many subscribers have still to take it. With none, `item` is null.
    std::size_t readers;
  };

  // These need the lock.
  [[nodiscard]] std::uint64_t oldest() const noexcept { return sent_ - entries_.size(); }
  Item take(std::uint64_t number) noexcept;
  void pop_finished() noexcept;

  const std::size_t capacity_;
  Lock lock_;
  Ring<Entry> entries_;
  std::uint64_t sent_ = 0;
  List<Subscription> subscriptions_;
  std::size_t subscribers_ = 0;
  bool closed_ = false;
};

class BroadcastState::Subscription : public ListNode {
 public:
  enum class Waits : bool { no, yes };

  explicit Subscription(std::shared_ptr<BroadcastState> state) noexcept;
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  /// Receivers that still wait get the end.
  ~Subscription();

  /// True if `receiver` has finished. Otherwise it is parked, if it `waits`.
  bool receive(Receiver& receiver, Waits waits) noexcept;

 private:
  friend BroadcastState;

  std::shared_ptr<BroadcastState> state_;
  /// The number of the next item. Receivers wait only while that has not been sent.
  std::uint64_t next_ = 0;
  WaitList<Receiver> receivers_{state_->lock_, "an item from a broadcast"};
};

}  // namespace leat::detail
