#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/borrowing.hpp>
#include <leat/runtime/detail/channel_state.hpp>
#include <leat/runtime/detail/operation.hpp>

namespace leat {

namespace detail {

/// A copy of an item that was passed as an lvalue.
template <class T>
T copy_item(const T& item) {
  static_assert(std::is_copy_constructible_v<T>,
                "this item cannot be copied: write std::move(item); it is moved from only if it "
                "is accepted");
  return item;
}

const Error& channel_closed_error();

}  // namespace detail

/// A bounded queue, for any number of senders and receivers on any loops and threads.
/// Items arrive in the order in which they were accepted, and waiters are served in order.
/// A channel that only one loop uses takes no atomic read-modify-write.
///
/// A move that throws fails the send or receive that made it, and harms no other item. An item that
/// has left the channel is lost if it then throws on its way to the caller.
template <class T>
class Channel {
  static_assert(std::is_object_v<T> && std::is_move_constructible_v<T>,
                "a channel carries values that can be moved: write Channel<T*> for a reference, "
                "or Channel<std::monostate> for a bare signal");

  template <class Held>
  class Send;
  class Receive;

 public:
  /// Exactly `capacity` items may wait. With zero, a send waits for a receiver.
  /// `what` completes "waits for ..." for a receiver in a task dump, and must outlive the channel.
  explicit Channel(std::size_t capacity, std::string_view what = "an item from a channel") noexcept
      : state_(capacity, what) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  /// Closes the channel, which ends its waits, and destroys what is queued.
  ~Channel() { close(); }

  /// Queues `item`, waiting while the channel is full. Fails with `Errc::closed` once it is closed.
  /// An lvalue is copied. An rvalue is only borrowed until it is accepted, so a function that makes
  /// the item must await the send, and not return it.
  /// Cancellation, and failure: the item is either accepted or still the caller's.
  Send<T&> send(T&& item [[clang::lifetimebound]])
      [[clang::lifetimebound]] requires(!detail::CheapItem<T>) {
        return {*this, item};
      } Send<T> send(const T& item) [[clang::lifetimebound]] {
    return {*this, detail::copy_item(item)};
  }

  /// Gives the next item as a `std::optional<T>`, waiting for one. That is empty once the channel
  /// is closed and drained. Cancellation: the item is either delivered or still in the channel.
  Receive receive() [[clang::lifetimebound]] { return Receive(*this); }

  /// Queues `item` if there is room. Otherwise it gives false, and the item is still the caller's.
  /// Fails with `Errc::closed` once it is closed.
  [[nodiscard]] bool try_send(T&& item);
  [[nodiscard]] bool try_send(const T& item) { return try_send(detail::copy_item(item)); }

  /// Gives the next item without waiting, or an empty optional if there is none.
  [[nodiscard]] std::optional<T> try_receive();

  /// `send` and `receive` for a plain thread, which they block. They fail with `Errc::misuse` on a
  /// loop thread, and with `Errc::cancelled` inside a `blocking` function that has been cancelled.
  void blocking_send(T&& item) { detail::block_on("blocking_send", send(std::move(item))); }
  void blocking_send(const T& item) { blocking_send(detail::copy_item(item)); }
  std::optional<T> blocking_receive() { return detail::block_on("blocking_receive", receive()); }

  /// Refuses further items, those of waiting senders too. What is queued can still be received.
  void close() noexcept { state_.close(); }

  /// True once `close` has been called, even if items are still queued.
  [[nodiscard]] bool closed() const noexcept { return state_.closed(); }
  /// How many items are queued.
  [[nodiscard]] std::size_t size() const noexcept { return state_.size(); }
  /// How many items may be queued.
  [[nodiscard]] std::size_t capacity() const noexcept { return state_.capacity(); }

 private:
  using State = detail::ChannelState<T>;

  mutable State state_;
};

/// `Held` is a reference to the caller's item, or a copy of it.
template <class T>
template <class Held>
class [[nodiscard("write co_await")]] Channel<T>::Send final : public detail::Operation<Send<Held>>,
                                                               State::Sender {
 public:
  static constexpr bool borrows_item = std::is_reference_v<Held>;

  Send(Channel& target, Held&& held)
      : State::Sender(target.state_), held_(std::forward<Held>(held)) {}
  /// Operations move only before they start.
  Send(Send&& other) noexcept(std::is_nothrow_move_constructible_v<Held>)
      : State::Sender(*other.channel), held_(std::forward<Held>(other.held_)) {}

  [[gnu::always_inline]] bool start() {
    return detail::in_register(*this->channel).send(held_, static_cast<State::Sender&>(*this));
  }

  [[nodiscard]] bool failed() const noexcept { return this->channel == nullptr; }
  detail::Error error() { return detail::channel_closed_error(); }

 private:
  Held held_;
};

template <class T>
class [[nodiscard("write co_await")]] Channel<T>::Receive final : public detail::Operation<Receive>,
                                                                  State::Receiver {
 public:
  explicit Receive(Channel& source) noexcept : State::Receiver(source.state_) {}
  /// Operations move only before they start.
  Receive(Receive&& other) noexcept : State::Receiver(*other.channel) {}

  [[gnu::always_inline]] bool start() {
    return detail::in_register(*this->channel)
        .receive(this->item, static_cast<State::Receiver&>(*this));
  }

  std::optional<T> value() {
    if (this->channel == nullptr) return std::nullopt;
    return std::optional<T>(std::in_place, std::move(this->item.get()));
  }
};

template <class T>
bool Channel<T>::try_send(T&& item) {
  typename State::Party sender{&state_};
  const bool finished = state_.send(item, sender);
  if (sender.channel == nullptr) detail::channel_closed_error().raise();
  return finished;
}

template <class T>
std::optional<T> Channel<T>::try_receive() {
  detail::ReturnSlot<T> item;
  typename State::Party receiver{&state_};
  if (!state_.receive(item, receiver) || receiver.channel == nullptr) return std::nullopt;
  return std::optional<T>(std::in_place, std::move(item.get()));
}

}  // namespace leat
