#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/ring.hpp>
#include <leat/runtime/detail/wait_list.hpp>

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
  explicit Channel(std::size_t capacity) noexcept : capacity_(capacity) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(); }

  /// Queues `item`, waiting while the channel is full. Fails with `Errc::closed` once it is closed.
  /// Cancellation, and failure: the item is either accepted or still the caller's.
  Send<T&> send(T&& item LEAT_LIFETIMEBOUND) LEAT_LIFETIMEBOUND { return {*this, item}; }
  Send<T> send(const T& item) LEAT_LIFETIMEBOUND { return {*this, detail::copy_item(item)}; }

  /// Gives the next item as a `std::optional<T>`, waiting for one. That is empty once the channel
  /// is closed and drained. Cancellation: the item is either delivered or still in the channel.
  Receive receive() LEAT_LIFETIMEBOUND { return Receive(*this); }

  /// False if the channel is full, and then the item is still the caller's.
  /// Fails with `Errc::closed` once it is closed.
  [[nodiscard]] bool try_send(T&& item);
  [[nodiscard]] bool try_send(const T& item) { return try_send(detail::copy_item(item)); }

  /// Empty if no item is there.
  [[nodiscard]] std::optional<T> try_receive();

  /// `send` and `receive` for a plain thread, which they block. They fail with `Errc::misuse` on a
  /// loop thread, and with `Errc::cancelled` inside a `blocking` function that has been cancelled.
  void blocking_send(T&& item) { detail::block_on("blocking_send", send(std::move(item))); }
  void blocking_send(const T& item) { blocking_send(detail::copy_item(item)); }
  std::optional<T> blocking_receive() { return detail::block_on("blocking_receive", receive()); }

  /// Refuses further items, those of waiting senders too. What is queued can still be received.
  void close() noexcept;

  [[nodiscard]] bool closed() const noexcept {
    const detail::Guard guard(lock_);
    return closed_;
  }
  /// How many items are queued.
  [[nodiscard]] std::size_t size() const noexcept {
    const detail::Guard guard(lock_);
    return items_.size();
  }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  struct Sender : detail::Waiter {
    T* item = nullptr;
    bool refused = false;
  };

  struct Receiver : detail::Waiter {
    std::optional<T> item;
  };

  // These two need the lock, and return whether they did it.
  [[gnu::always_inline]] bool put(T& item);
  [[gnu::always_inline]] bool take(std::optional<T>& item);
  [[gnu::noinline]] void admit_sender();

  mutable detail::Lock lock_;
  bool closed_ = false;
  std::size_t capacity_;
  detail::Ring<T> items_;
  detail::WaitList<Sender> senders_{lock_, "room in a channel"};
  detail::WaitList<Receiver> receivers_{lock_, "an item from a channel"};
};

/// `Held` is a reference to the caller's item, or a copy of it.
template <class T>
template <class Held>
class LEAT_MUST_AWAIT Channel<T>::Send final : public detail::Operation<Send<Held>>, Sender {
 public:
  Send(Channel& channel, Held&& held) : channel_(channel), held_(std::forward<Held>(held)) {}

  [[gnu::always_inline]] bool start() {
    Channel& channel = channel_;
    const detail::Guard guard(channel.lock_);
    if (channel.closed_) [[unlikely]] {
      this->refused = true;
      return true;
    }
    if (channel.put(held_)) return true;
    this->item = std::addressof(held_);
    channel.senders_.park(*this);
    return false;
  }

  [[nodiscard]] bool failed() const noexcept { return this->refused; }
  detail::Error error() { return detail::channel_closed_error(); }

 private:
  Channel& channel_;
  Held held_;
};

template <class T>
class LEAT_MUST_AWAIT Channel<T>::Receive final : public detail::Operation<Receive>, Receiver {
 public:
  explicit Receive(Channel& channel) noexcept : channel_(channel) {}

  [[gnu::always_inline]] bool start() {
    Channel& channel = channel_;
    const detail::Guard guard(channel.lock_);
    if (channel.take(this->item) || channel.closed_) return true;
    channel.receivers_.park(*this);
    return false;
  }

  std::optional<T> value() { return std::move(this->item); }

 private:
  Channel& channel_;
};

template <class T>
inline bool Channel<T>::put(T& item) {
  if (!receivers_.empty()) [[unlikely]] {
    Receiver& receiver = receivers_.front();
    receiver.item.emplace(std::move(item));
    receivers_.wake(receiver);
    return true;
  }
  if (items_.size() >= capacity_) return false;
  items_.push(std::move(item));
  return true;
}

template <class T>
inline bool Channel<T>::take(std::optional<T>& item) {
  // The sender's item goes in before the first comes out, so that a move which throws loses
  // neither. This is also how a channel of no capacity hands one over.
  if (!senders_.empty()) [[unlikely]] {
    admit_sender();
  }
  if (items_.empty()) return false;
  item.emplace(std::move(items_.front()));
  items_.pop();
  return true;
}

template <class T>
void Channel<T>::admit_sender() {
  Sender& sender = senders_.front();
  items_.push(std::move(*sender.item));
  senders_.wake(sender);
}

template <class T>
bool Channel<T>::try_send(T&& item) {
  {
    const detail::Guard guard(lock_);
    if (!closed_) return put(item);
  }
  detail::channel_closed_error().raise();
}

template <class T>
std::optional<T> Channel<T>::try_receive() {
  std::optional<T> item;
  const detail::Guard guard(lock_);
  take(item);
  return item;
}

template <class T>
void Channel<T>::close() noexcept {
  const detail::Guard guard(lock_);
  closed_ = true;
  receivers_.wake_all();
  while (!senders_.empty()) {
    senders_.front().refused = true;
    senders_.wake(senders_.front());
  }
}

}  // namespace leat
