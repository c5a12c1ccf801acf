#pragma once

// Coroutine frames and fibers come from free lists, one for each size, that belong to the thread.
// The lists are bounded, and have room only while the thread runs a loop. Behind them is a depot
// that all threads share, so any thread may free a block.

#include <array>
#include <cstddef>
#include <new>

#include <leat/runtime/detail/compiler.hpp>

namespace leat::detail {

struct FreeBlock {
  FreeBlock* next;
};

struct FreeList {
  FreeBlock* first = nullptr;
  /// How many more blocks it may keep.
  std::ptrdiff_t room = 0;
};

inline constexpr std::size_t size_step = 8;
inline constexpr std::size_t size_class_count = 128;
inline constexpr std::size_t largest_pooled_size = size_class_count * size_step;

[[gnu::visibility(
    "default")]] inline constinit thread_local std::array<FreeList, size_class_count> free_lists;

constexpr std::size_t size_class(std::size_t size) noexcept {
  return (size - 1) / size_step;
}
constexpr std::size_t class_size(std::size_t index) noexcept {
  return (index + 1) * size_step;
}

/// For when this thread's list is empty, and for when it is full and its room is already -1.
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
    FreeList& list = free_lists[size_class(size)];
    FreeBlock* block = list.first;
    if (block == nullptr) [[unlikely]] {
      return new_block(size_class(size));
    }
    list.first = block->next;
    ++list.room;
    return block;
  }

  static void operator delete(void* memory, std::size_t size) noexcept {
    if (size > largest_pooled_size) {
      ::operator delete(memory);
      return;
    }
    FreeList& list = free_lists[size_class(size)];
    // Unsigned arithmetic makes Clang test the result's sign, and not load the old value as well.
    list.room = static_cast<std::ptrdiff_t>(static_cast<std::size_t>(list.room) - 1);
    if (list.room < 0) [[unlikely]] {
      drain_and_free(memory, size_class(size));
      return;
    }
    list.first = ::new (memory) FreeBlock{list.first};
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
