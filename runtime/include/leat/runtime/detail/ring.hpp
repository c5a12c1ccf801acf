#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace leat::detail {

/// A first-in, first-out queue in one block. It grows on demand, so a large capacity costs nothing
/// until it is used. If a call throws, the items are as they were.
template <class T>
class Ring {
 public:
  /// Growing cannot undo a move that throws halfway, so such items are kept where they never move.
  static constexpr bool boxed =
      !std::is_nothrow_move_constructible_v<T> && !std::is_trivially_copyable_v<T>;

  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  ~Ring() {
    while (!empty()) pop();
    if (slots_ != nullptr) std::allocator<Cell>().deallocate(slots_, room());
  }

  [[nodiscard]] bool empty() const noexcept { return pushed_ == popped_; }
  [[nodiscard]] std::size_t size() const noexcept { return pushed_ - popped_; }
  [[nodiscard]] std::size_t room() const noexcept { return mask_ + 1; }

  /// Counts from the front.
  T& operator[](std::size_t index) noexcept { return item(popped_ + index); }
  T& front() noexcept { return item(popped_); }
  T& back() noexcept { return item(pushed_ - 1); }

  template <class... Args>
  void push(Args&&... args) {
    make_room();
    push_into_room(std::forward<Args>(args)...);
  }

  /// `push`, for a caller that knows `size() < room()`.
  template <class... Args>
  void push_into_room(Args&&... args) {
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

  /// Up to `most` empty cells after the back, as far as they lie side by side.
  std::span<T> free_run(std::size_t most) noexcept
    requires(!boxed)
  {
    return run_from(pushed_, std::min(most, room() - size()));
  }

  /// Counts the items that the caller has made in `free_run`, and destroyed in `front_run`.
  void account_for(std::size_t made, std::size_t destroyed) noexcept {
    pushed_ += made;
    popped_ += destroyed;
  }

  /// Moves from all of `items`, in bulk.
  void append(std::span<T> items)
    requires(!boxed)
  {
    reserve(size() + items.size());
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

  /// Whether the items lie side by side from the start of the block.
  [[nodiscard]] bool starts_its_block() const noexcept { return (popped_ & mask_) == 0; }

  /// Only if `starts_its_block`. Gives up the block with its items, for an empty one from
  /// `std::allocator` whose size is a power of two.
  std::span<T> trade_block(std::span<T> empty) noexcept
    requires(!boxed)
  {
    const std::span<T> full(slots_, room());
    slots_ = empty.data();
    mask_ = empty.size() - 1;
    pushed_ = popped_ = 0;
    return full;
  }

  /// If it is empty, goes back to its first cells, which are the likeliest to be in the cache.
  void rewind() noexcept {
    if (empty()) pushed_ = popped_ = 0;
  }

  void reserve(std::size_t cells) {
    while (room() < cells) grow();
  }

  /// After this, the next `push` does not allocate, unless moving an item can throw.
  void make_room() {
    if (size() == room()) [[unlikely]] {
      grow();
    }
  }

 private:
  using Cell = std::conditional_t<boxed, std::unique_ptr<T>, T>;

  Ring(Cell* slots, std::size_t room) noexcept : slots_(slots), mask_(room - 1) {}

  Cell& slot(std::size_t position) noexcept { return slots_[position & mask_]; }

  T& item(std::size_t position) noexcept {
    if constexpr (boxed) {
      return *slot(position);
    } else {
      return slot(position);
    }
  }

  std::span<Cell> run_from(std::size_t position, std::size_t most) noexcept {
    const std::size_t index = position & mask_;
    return {slots_ + index, std::min(most, room() - index)};
  }

  [[gnu::noinline]] void grow() {
    const std::size_t cells = std::max<std::size_t>(2 * room(), 4);
    Ring larger(std::allocator<Cell>().allocate(cells), cells);
    for (std::size_t index = 0; index < size(); ++index) {
      std::construct_at(larger.slots_ + index, std::move(slot(popped_ + index)));
      ++larger.pushed_;
    }
    std::swap(slots_, larger.slots_);
    std::swap(mask_, larger.mask_);
    std::swap(pushed_, larger.pushed_);
    std::swap(popped_, larger.popped_);
  }

  Cell* slots_ = nullptr;
  /// One less than the room, which is zero or a power of two.
  std::size_t mask_ = SIZE_MAX;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

}  // namespace leat::detail
