#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/ring.hpp>

namespace leat::detail {

/// A run of items in one block, which is filled and then emptied from the front.
template <class T>
class ItemBuffer {
 public:
  ItemBuffer() = default;
  ItemBuffer(const ItemBuffer&) = delete;
  ItemBuffer& operator=(const ItemBuffer&) = delete;

  ~ItemBuffer() {
    pop(size());
    free_block();
  }

  [[nodiscard]] bool empty() const noexcept { return first_ == last_; }
  [[nodiscard]] std::size_t size() const noexcept {
    return static_cast<std::size_t>(last_ - first_);
  }
  [[nodiscard]] std::size_t room() const noexcept { return room_; }
  T& front() noexcept { return *first_; }
  std::span<T> items() noexcept { return {first_, last_}; }

  /// Makes room for `count` items, which adding them needs. It must be empty: items never move to
  /// a larger block, since a move that threw halfway could not be undone.
  void reserve(std::size_t count) {
    if (count > room_) grow(count);
    first_ = last_ = block_;
  }

  /// `reserve`, but short of memory it makes do with the room that it has. Returns how many fit.
  std::size_t try_reserve(std::size_t count) noexcept {
    try {
      reserve(count);
    } catch (const std::bad_alloc&) {
      reserve(0);
    }
    return std::min(count, room_);
  }

  template <class U>
  void push(U&& item) {
    T* const slot = last_;
    std::construct_at(slot, std::forward<U>(item));
    last_ = slot + 1;
  }

  /// Moves from all of `run`, and destroys it. A move must not throw.
  void take_over(std::span<T> run) noexcept {
    if constexpr (std::is_trivially_copyable_v<T>) {
      last_ = std::uninitialized_move(run.begin(), run.end(), last_);
    } else {
      // Item by item, so that the compiler can drop what a move leaves behind.
      T* slot = last_;
      for (T& item : run) {
        std::construct_at(slot++, std::move(item));
        std::destroy_at(std::addressof(item));
      }
      last_ = slot;
    }
  }

  /// Takes all of `ring` by trading blocks with it. This must be empty, and have some room.
  void take_over(Ring<T>& ring) noexcept {
    const std::size_t count = ring.size();
    const std::span<T> block = ring.trade_block({block_, room_});
    first_ = block_ = block.data();
    last_ = first_ + count;
    room_ = block.size();
  }

  void pop(std::size_t count = 1) noexcept { first_ = std::destroy_n(first_, count); }

 private:
  [[gnu::noinline]] void grow(std::size_t needed) {
    // A power of two, since the block may go to a `Ring`.
    const std::size_t room = std::bit_ceil(needed);
    T* const block = std::allocator<T>().allocate(room);
    free_block();
    block_ = block;
    room_ = room;
  }

  void free_block() noexcept {
    if (block_ != nullptr) std::allocator<T>().deallocate(block_, room_);
  }

  T* block_ = nullptr;
  std::size_t room_ = 0;
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace leat::detail
