#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/broadcast_state.hpp>
#include <leat/runtime/detail/operation.hpp>

namespace leat {

/// The failure of a subscriber that has fallen too far behind. Its code is `Errc::lagged`.
class Lagged : public std::system_error {
 public:
  explicit Lagged(std::uint64_t missed);

  /// How many items it will never get.
  [[nodiscard]] std::uint64_t missed() const noexcept { return missed_; }

 private:
  std::uint64_t missed_;
};

/// Gives a copy of every item to each subscriber, and to all in the same order. A sender never
/// waits. It is safe from any loop, and from plain threads.
template <class T>
class Broadcast {
  static_assert(std::is_object_v<T> && std::is_copy_constructible_v<T>,
                "each subscriber gets a copy of the item: for one that cannot be copied, write "
                "Broadcast<std::shared_ptr<const T>>");

  using State = detail::BroadcastState;
  class Receive;

 public:
  class Subscriber;

  /// A subscriber may be `capacity` items behind. Past that it misses the oldest.
  explicit Broadcast(std::size_t capacity) : state_(std::make_shared<State>(capacity)) {}
  Broadcast(const Broadcast&) = delete;
  Broadcast& operator=(const Broadcast&) = delete;
  /// Closes it. Subscribers may outlive it, and still get what was sent.
  ~Broadcast() { close(); }

  /// A subscriber to the items that are sent from now on.
  Subscriber subscribe() { return Subscriber(state_); }

  /// Sends `item` without waiting, and gives the number of subscribers. With none, it is dropped.
  /// Fails with `Errc::closed` once it is closed.
  std::size_t send(T item) { return state_->send(std::make_shared<const T>(std::move(item))); }

  /// Refuses further items. Subscribers get those that were sent, and then the end.
  void close() noexcept { state_->close(); }

  /// True once `close` has been called.
  [[nodiscard]] bool closed() const noexcept { return state_->closed(); }
  /// How many subscribers there are now.
  [[nodiscard]] std::size_t subscribers() const noexcept { return state_->subscribers(); }

 private:
  std::shared_ptr<State> state_;
};

/// Unsubscribes when it is destroyed. Tasks that share one share out its items, as with a channel.
template <class T>
class [[nodiscard(
    "the subscription ends at once unless it is kept: write auto subscriber = ...")]] Broadcast<T>::
    Subscriber {
 public:
  /// Gives the next item as a `std::optional<T>`, waiting for one. That is empty once the broadcast
  /// is closed and all has been received. If items have been missed it fails with `Lagged`, once,
  /// and the next call gives the oldest that is left.
  /// Cancellation: the item, or the failure, is either delivered or kept for the next call.
  Receive receive() [[clang::lifetimebound]] { return Receive(subscription()); }

  /// The same, but empty if no item is there.
  [[nodiscard]] std::optional<T> try_receive() {
    Receive operation(subscription());
    operation.finish_now();
    return operation.await_resume();
  }

  /// `receive` for a plain thread, under the rules of `Channel::blocking_receive`.
  std::optional<T> blocking_receive() { return detail::block_on("blocking_receive", receive()); }

 private:
  friend Broadcast;

  // A type of this template, so that only a program with a broadcast compiles its `unique_ptr`.
  struct Subscription final : State::Subscription {
    explicit Subscription(std::shared_ptr<State> state) noexcept
        : State::Subscription(std::move(state)) {}
  };

  explicit Subscriber(std::shared_ptr<State> state)
      : subscription_(std::make_unique<Subscription>(std::move(state))) {}

  State::Subscription& subscription() {
    if (!subscription_) detail::fail(Errc::closed, "receive on a subscriber that was moved from");
    return *subscription_;
  }

  std::unique_ptr<Subscription> subscription_;
};

template <class T>
class [[nodiscard("write co_await")]] Broadcast<T>::Receive final
    : public detail::Operation<Receive>,
      State::Receiver {
 public:
  explicit Receive(State::Subscription& subscription) noexcept : subscription_(subscription) {}

  bool start() noexcept { return subscription_.receive(*this, State::Subscription::Waits::yes); }
  void finish_now() noexcept { subscription_.receive(*this, State::Subscription::Waits::no); }

  [[nodiscard]] bool failed() const noexcept { return this->missed > 0; }
  detail::Error error() { return detail::Error(std::make_exception_ptr(Lagged(this->missed))); }

  std::optional<T> value() {
    if (!this->item) return std::nullopt;
    return std::optional<T>(std::in_place, *static_cast<const T*>(this->item.get()));
  }

 private:
  State::Subscription& subscription_;
};

}  // namespace leat
