#pragma once

// A channel's items and waiters. Receivers wait only while it is empty, and senders only while it
// is full. The logic is written for one thread at a time; once several use the channel heavily,
// most of their items pass through lanes and never reach it.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/lanes.hpp>
#include <leat/runtime/detail/ring.hpp>
#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/detail/wait_list.hpp>

namespace leat::detail {

template <class T>
class ChannelState {
 public:
  /// A sender or receiver, and all there is to one that does not wait.
  struct Party {
    /// Null once it has found the channel closed, which spares the others a flag to set.
    ChannelState* channel;
  };

  struct Sender : Waiter, Party {
    explicit Sender(ChannelState& state) noexcept : Party{&state} {}

    /// Only while it waits.
    T* item;
  };

  struct Receiver : Waiter, Party {
    explicit Receiver(ChannelState& state) noexcept : Party{&state} {}

    ReturnSlot<T> item;
  };

  ChannelState(std::size_t capacity, std::string_view awaited) noexcept
      : capacity_(capacity), receivers_(lock_, awaited) {}

  /// True if the item was accepted, or the sender refused. Otherwise a `Sender` is parked.
  template <class Caller>
  [[gnu::always_inline]] bool send(T& item, Caller& sender) {
    if (const OwnerGuard guard(lock_); guard.held()) [[likely]] {
      return put(item, sender);
    }
    return out_of_line(sender, [&](Caller& caller) { return send_shared(item, caller); });
  }

  /// True if `item` was filled, or the channel is closed and drained. Otherwise a `Receiver` is
  /// parked.
  template <class Caller>
  [[gnu::always_inline]] bool receive(ReturnSlot<T>& item, Caller& receiver) {
    if (const OwnerGuard guard(lock_); guard.held()) [[likely]] {
      return take(item, receiver);
    }
    return out_of_line(receiver, [&](Caller& caller) { return receive_shared(item, caller); });
  }

  void close() noexcept;

  [[nodiscard]] bool closed() noexcept {
    const Guard guard(lock_);
    return closed_;
  }
  [[nodiscard]] std::size_t size() noexcept {
    const Exclusive exclusive(*this);
    return items_.size();
  }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  /// Holds the lock, with the lanes recalled.
  class Exclusive {
   public:
    explicit Exclusive(ChannelState& state) noexcept : state_(state), guard_(state.lock_) {
      state.lanes_.recall(state.items_);
    }
    Exclusive(const Exclusive&) = delete;
    Exclusive& operator=(const Exclusive&) = delete;
    ~Exclusive() { state_.lend_lanes(); }

   private:
    ChannelState& state_;
    Guard guard_;
  };

  /// Gives `call` a copy of a party that does not wait, so that the party can stay in a register.
  template <class Caller, class Call>
  [[gnu::always_inline]] static bool out_of_line(Caller& caller, Call call) {
    if constexpr (std::is_same_v<Caller, Party>) {
      Party copy = caller;
      const bool finished = call(copy);
      caller = copy;
      return finished;
    } else {
      return call(caller);
    }
  }

  template <class Caller>
  [[gnu::noinline]] bool send_shared(T& item, Caller& sender) {
    if (lanes_.put(item, std::is_same_v<Caller, Sender>)) return true;
    const Exclusive exclusive(*this);
    lanes_.open_when_busy(items_, capacity_);
    return put(item, sender);
  }

  template <class Caller>
  [[gnu::noinline]] bool receive_shared(ReturnSlot<T>& item, Caller& receiver) {
    if (lanes_.take(item, std::is_same_v<Caller, Receiver>)) return true;
    const Exclusive exclusive(*this);
    return take(item, receiver);
  }

  /// A side that has someone to wake gets no lane.
  void lend_lanes() noexcept {
    const bool accepts = !closed_ && receivers_.empty() && items_.size() < capacity_;
    lanes_.lend(items_, accepts ? capacity_ - items_.size() : 0,
                senders_.empty() ? items_.size() : 0);
  }

  // The rest need the lock.

  template <class Caller>
  [[gnu::always_inline]] bool put(T& item, Caller& sender) {
    if (items_.size() < plain_room_) [[likely]] {
      items_.push_into_room(std::move(item));
    } else if (!receivers_.empty()) {
      receivers_.front().item.put(std::move(item));
      receivers_.wake_front();
    } else if (!closed_ && items_.size() < capacity_) {
      push_and_measure_room(item);
    } else if (closed_) {
      sender.channel = nullptr;
    } else {
      if constexpr (std::is_same_v<Caller, Sender>) {
        sender.item = std::addressof(item);
        senders_.park(sender);
      }
      return false;
    }
    return true;
  }

  template <class Caller>
  [[gnu::always_inline]] bool take(ReturnSlot<T>& item, Caller& receiver) {
    // The sender's item goes in before the first comes out, so that a move which throws loses
    // neither. This is also how a channel of no capacity hands one over.
    if (!senders_.empty()) [[unlikely]] {
      admit_sender();
    }
    if (!items_.empty()) [[likely]] {
      item.put(std::move(items_.front()));
      items_.pop();
      return true;
    }
    if (closed_) {
      receiver.channel = nullptr;
      return true;
    }
    if constexpr (std::is_same_v<Caller, Receiver>) {
      plain_room_ = 0;
      receivers_.park(receiver);
    }
    return false;
  }

  [[gnu::noinline]] void push_and_measure_room(T& item) {
    items_.push(std::move(item));
    plain_room_ = std::min(capacity_, items_.room());
  }

  [[gnu::noinline]] void admit_sender() {
    items_.push(std::move(*senders_.front().item));
    senders_.wake_front();
  }

  template <class W>
  static void turn_away(WaitList<W>& waiters) noexcept {
    while (!waiters.empty()) {
      waiters.front().channel = nullptr;
      waiters.wake_front();
    }
  }

  std::size_t capacity_;
  /// Below this size, a send has nothing to do but store its item. Zero is always safe.
  std::size_t plain_room_ = 0;
  bool closed_ = false;
  Ring<T> items_;
  // Every thread reads these two for each item. In the middle, they share no cache line with
  // whatever the program keeps beside its channel.
  Lock lock_;
  Lanes<T> lanes_;
  WaitList<Sender> senders_{lock_, "room in a channel"};
  WaitList<Receiver> receivers_;
};

template <class T>
void ChannelState<T>::close() noexcept {
  const Exclusive exclusive(*this);
  closed_ = true;
  plain_room_ = 0;
  turn_away(receivers_);
  turn_away(senders_);
}

}  // namespace leat::detail
