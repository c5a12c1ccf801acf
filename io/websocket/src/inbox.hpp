#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <utility>

#include <leat/websocket/message.hpp>

namespace leat::websocket::detail {

/// The memory that the inboxes of one endpoint share, on whichever loops they are.
struct SharedMemory {
  explicit SharedMemory(std::size_t given_limit) noexcept : limit(given_limit) {}

  const std::size_t limit;
  std::atomic<std::size_t> used = 0;
};

/// The messages that have arrived on a connection, and have not been received.
class Inbox {
 public:
  /// `shared` may be null.
  explicit Inbox(std::shared_ptr<SharedMemory> shared) : shared_(std::move(shared)) {}
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox() { charge_for(0); }

  [[nodiscard]] bool empty() const noexcept { return messages_.empty(); }
  [[nodiscard]] std::size_t weight() const noexcept { return weight_; }
  [[nodiscard]] bool is_full() const noexcept { return weight_ >= capacity; }

  void push(Message message) {
    messages_.push_back(std::move(message));
    weight_ += weight_of(messages_.back());
  }

  Message pop() noexcept {
    Message message = std::move(messages_.front());
    messages_.pop_front();
    weight_ -= weight_of(message);
    charge_for(weight_ + partial_size_);
    return message;
  }

  /// Counts the messages, and the part of one that is arriving, in the shared memory. False if this
  /// inbox has grown, and taken that past its limit.
  [[nodiscard]] bool charge(std::size_t partial_size) noexcept {
    partial_size_ = partial_size;
    return charge_for(weight_ + partial_size_);
  }

 private:
  static constexpr std::size_t capacity = std::size_t{64} * 1024;
  static constexpr std::size_t free_of_charge = 2 * capacity;

  /// The size of the struct is counted so that a flood of empty messages fills the inbox too.
  static std::size_t weight_of(const Message& message) noexcept {
    return sizeof(Message) + message.data.size();
  }

  bool charge_for(std::size_t size) noexcept {
    const std::size_t charge = shared_ && size > free_of_charge ? size - free_of_charge : 0;
    const std::size_t before = std::exchange(charged_, charge);
    if (charge == before) return true;
    // Relaxed, since the count guards no other data. A decrease wraps around, as it should.
    const std::size_t others =
        shared_->used.fetch_add(charge - before, std::memory_order_relaxed) - before;
    return charge < before || others == 0 || others + charge <= shared_->limit;
  }

  /// Usually empty, and then a list holds no memory.
  std::list<Message> messages_;
  std::size_t weight_ = 0;
  std::size_t partial_size_ = 0;
  std::shared_ptr<SharedMemory> shared_;
  std::size_t charged_ = 0;
};

}  // namespace leat::websocket::detail
