#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace leat::detail {

/// A first-in, first-out queue in one block. It grows on demand, so a large capacity costs nothing
/// until it is used. If a call throws, the items are as they were.
template <class T>
class Ring {
 public:
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  ~Ring() {
    while (!empty()) pop();
    if (slots_ != nullptr) std::allocator<T>().deallocate(slots_, room_);
  }

  [[nodiscard]] bool empty() const noexcept { return pushed_ == popped_; }
  [[nodiscard]] std::size_t size() const noexcept { return pushed_ - popped_; }

  /// Counts from the front.
  T& operator[](std::size_t index) noexcept { return slot(popped_ + index); }
  T& front() noexcept { return slot(popped_); }
  T& back() noexcept { return slot(pushed_ - 1); }

  template <class... Args>
  void push(Args&&... args) {
    make_room();
    const std::size_t position = pushed_;
    std::construct_at(std::addressof(slot(position)), std::forward<Args>(args)...);
    pushed_ = position + 1;
  }

  /// Up to `most` items from the front, as far as they lie side by side.
  std::span<T> front_run(std::size_t most) noexcept {
    return run_from(popped_, std::min(most, size()));
  }

  /// Moves from all of `items`, in bulk. Their move must not throw.
  void append(std::span<T> items) {
    while (size() + items.size() > room_) grow();
    while (!items.empty()) {
      const std::span<T> run = run_from(pushed_, items.size());
      std::uninitialized_move_n(items.begin(), run.size(), run.begin());
      pushed_ += run.size();
      items = items.subspan(run.size());
    }
  }

  void pop(std::size_t count) noexcept {
    for (; count > 0; --count) pop();
  }
  void pop() noexcept { std::destroy_at(std::addressof(slot(popped_++))); }
  void pop_back() noexcept { std::destroy_at(std::addressof(slot(--pushed_))); }

  /// After this, the next `push` does not allocate.
  void make_room() {
    if (size() == room_) [[unlikely]] {
      grow();
    }
  }

 private:
  Ring(T* slots, std::size_t room) noexcept : slots_(slots), room_(room) {}

  T& slot(std::size_t position) noexcept { return slots_[position & (room_ - 1)]; }

  std::span<T> run_from(std::size_t position, std::size_t most) noexcept {
    const std::size_t index = position & (room_ - 1);
    return {slots_ + index, std::min(most, room_ - index)};
  }

  [[gnu::noinline]] void grow() {
    const std::size_t room = std::max<std::size_t>(2 * room_, 4);
    Ring larger(std::allocator<T>().allocate(room), room);
    for (std::size_t index = 0; index < size(); ++index) {
      std::construct_at(larger.slots_ + index, std::move_if_noexcept((*this)[index]));
      ++larger.pushed_;
    }
    std::swap(slots_, larger.slots_);
    std::swap(room_, larger.room_);
    std::swap(pushed_, larger.pushed_);
    std::swap(popped_, larger.popped_);
  }

  T* slots_ = nullptr;
  /// Zero or a power of two.
  std::size_t room_ = 0;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

}  // namespace leat::detail
