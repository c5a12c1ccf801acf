#pragma once

// Coroutine frames and fibers come from free lists, one for each size, that belong to the thread.
// The lists are bounded, and have room only while the thread runs a loop. Behind them is a depot
// that all threads share, so any thread may free a block.

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include <leat/runtime/detail/compiler.hpp>

namespace leat::detail {

/// A bounded stack of free blocks, in one word: the address of the first, which Linux maps below
/// 2^48, and the room that is left. Each block holds the word from before it was pushed, so keeping
/// count takes no store of its own.
class FreeList {
 public:
  /// It has no room.
  FreeList() = default;
  explicit FreeList(std::uint16_t room) noexcept : word_(room) {}

  [[nodiscard]] bool empty() const noexcept { return address() == 0; }
  /// How many more blocks it may keep.
  [[nodiscard]] std::size_t room() const noexcept { return static_cast<std::uint16_t>(word_); }

  /// Only if it has room.
  void push(void* block) noexcept {
    const std::uint64_t room_left = room() - 1;
    ::new (block) FreeList(*this);
    word_ = std::uint64_t{reinterpret_cast<std::uintptr_t>(block)} << room_bits | room_left;
  }

  /// Only if it is not empty.
  void* pop() noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* const block = reinterpret_cast<FreeList*>(address());
    *this = *block;
    return block;
  }

 private:
  static constexpr unsigned room_bits = 16;

  [[nodiscard]] std::uintptr_t address() const noexcept { return word_ >> room_bits; }

  std::uint64_t word_ = 0;
};

/// Room for one block in front of a list. A task that calls one function after another uses only
/// this, which takes one store less.
class SpareBlock {
 public:
  /// Until then it is neither full nor vacant.
  void open() noexcept { word_ = vacancy; }

  [[nodiscard]] bool full() const noexcept { return word_ > vacancy; }
  [[nodiscard]] bool vacant() const noexcept { return word_ == vacancy; }

  void put(void* block) noexcept { word_ = reinterpret_cast<std::uintptr_t>(block); }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* take() noexcept { return reinterpret_cast<void*>(std::exchange(word_, vacancy)); }

 private:
  static constexpr std::uintptr_t vacancy = 1;

  std::uintptr_t word_ = 0;
};

/// What a thread keeps of one size.
struct FreeBlocks {
  SpareBlock spare;
  FreeList list;
};

inline constexpr std::size_t size_step = 8;
inline constexpr std::size_t size_class_count = 128;
inline constexpr std::size_t largest_pooled_size = size_class_count * size_step;

[[gnu::visibility(
    "default")]] inline constinit thread_local std::array<FreeBlocks, size_class_count> free_blocks;

constexpr std::size_t size_class(std::size_t size) noexcept {
  return (size - 1) / size_step;
}
constexpr std::size_t class_size(std::size_t index) noexcept {
  return (index + 1) * size_step;
}

/// For when this thread's list is empty, and for when it is full.
void* refill_and_allocate(std::size_t index);
void drain_and_free(void* block, std::size_t index) noexcept;

/// Out of line and cold, so that a coroutine saves no registers for the sake of this call.
#if __has_cpp_attribute(clang::preserve_most)
[[clang::preserve_most, gnu::abi_tag("preserve_most")]]
#endif
[[gnu::noinline, gnu::cold]] inline void*
new_block(std::size_t index) {
  return refill_and_allocate(index);
}

/// A base class that makes `new` and `delete` use the free lists. A block is aligned to 16 bytes if
/// its size is a multiple of that, and otherwise to 8.
struct Pooled {
  static void* operator new(std::size_t size) {
    if (size > largest_pooled_size) return ::operator new(size);
    auto& [spare, list] = free_blocks[size_class(size)];
    if (spare.full()) [[likely]] {
      return spare.take();
    }
    if (list.empty()) [[unlikely]] {
      return new_block(size_class(size));
    }
    return list.pop();
  }

  static void operator delete(void* memory, std::size_t size) noexcept {
    if (size > largest_pooled_size) {
      ::operator delete(memory);
      return;
    }
    auto& [spare, list] = free_blocks[size_class(size)];
    if (spare.vacant()) [[likely]] {
      return spare.put(memory);
    }
    if (list.room() == 0) [[unlikely]] {
      drain_and_free(memory, size_class(size));
      return;
    }
    list.push(memory);
  }

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

/// The same for a coroutine's promise. A frame may need an alignment of 16 whatever its size is.
struct PooledFrame {
  static void* operator new(std::size_t size) { return Pooled::operator new(padded(size)); }
  static void operator delete(void* memory, std::size_t size) noexcept {
    Pooled::operator delete(memory, padded(size));
  }

  static constexpr std::size_t padded(std::size_t size) noexcept { return (size + 15) / 16 * 16; }
};

}  // namespace leat::detail
