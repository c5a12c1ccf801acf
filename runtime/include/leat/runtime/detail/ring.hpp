#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace leat::detail {

/// A first-in, first-out queue in one block. It grows on demand, so a large capacity costs nothing
/// until it is used. If a call throws, the items are as they were.
template <class T>
class Ring {
  // Growing cannot undo a move that throws halfway, so such items are kept where they never move.
  static constexpr bool boxed =
      !std::is_nothrow_move_constructible_v<T> && !std::is_trivially_copyable_v<T>;
  using Cell = std::conditional_t<boxed, std::unique_ptr<T>, T>;

 public:
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  ~Ring() {
    while (!empty()) pop();
    if (slots_ != nullptr) std::allocator<Cell>().deallocate(slots_, room_);
  }

  [[nodiscard]] bool empty() const noexcept { return pushed_ == popped_; }
  [[nodiscard]] std::size_t size() const noexcept { return pushed_ - popped_; }

  /// Counts from the front.
  T& operator[](std::size_t index) noexcept { return item(popped_ + index); }
  T& front() noexcept { return item(popped_); }
  T& back() noexcept { return item(pushed_ - 1); }

  template <class... Args>
  void push(Args&&... args) {
    make_room();
    const std::size_t position = pushed_;
    Cell* const cell = std::addressof(slot(position));
    if constexpr (boxed) {
      std::construct_at(cell, std::make_unique<T>(std::forward<Args>(args)...));
    } else {
      std::construct_at(cell, std::forward<Args>(args)...);
    }
    pushed_ = position + 1;
  }

  /// Up to `most` items from the front, as far as they lie side by side.
  std::span<T> front_run(std::size_t most) noexcept
    requires(!boxed)
  {
    return run_from(popped_, std::min(most, size()));
  }

  /// Moves from all of `items`, in bulk.
  void append(std::span<T> items)
    requires(!boxed)
  {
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

  /// After this, the next `push` does not allocate, unless moving an item can throw.
  void make_room() {
    if (size() == room_) [[unlikely]] {
      grow();
    }
  }

 private:
  Ring(Cell* slots, std::size_t room) noexcept : slots_(slots), room_(room) {}

  Cell& slot(std::size_t position) noexcept { return slots_[position & (room_ - 1)]; }

  T& item(std::size_t position) noexcept {
    if constexpr (boxed) {
      return *slot(position);
    } else {
      return slot(position);
    }
  }

  std::span<Cell> run_from(std::size_t position, std::size_t most) noexcept {
    const std::size_t index = position & (room_ - 1);
    return {slots_ + index, std::min(most, room_ - index)};
  }

  [[gnu::noinline]] void grow() {
    const std::size_t room = std::max<std::size_t>(2 * room_, 4);
    Ring larger(std::allocator<Cell>().allocate(room), room);
    for (std::size_t index = 0; index < size(); ++index) {
      std::construct_at(larger.slots_ + index, std::move(slot(popped_ + index)));
      ++larger.pushed_;
    }
    std::swap(slots_, larger.slots_);
    std::swap(room_, larger.room_);
    std::swap(pushed_, larger.pushed_);
    std::swap(popped_, larger.popped_);
  }

  Cell* slots_ = nullptr;
  /// Zero or a power of two.
  std::size_t room_ = 0;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

}  // namespace leat::detail
