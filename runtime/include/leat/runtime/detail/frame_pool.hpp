#pragma once

// Coroutine frames and fibers come from free lists, one for each size, that belong to the thread.
// Each block is an ordinary heap block, so any thread may free it. The lists are bounded, and have
// room only while the thread runs a loop.

#include <array>
#include <cstddef>
#include <new>

#include <leat/runtime/detail/compiler.hpp>

namespace leat::detail {

struct FreeList {
  struct Block {
    Block* next;
  };
  Block* first = nullptr;
  /// How many more blocks it may keep.
  std::size_t room = 0;
};

inline constexpr std::size_t free_list_count = 64;

[[gnu::visibility("default"),
  gnu::tls_model(
      "initial-exec")]] inline constinit thread_local std::array<FreeList, free_list_count>
    free_lists;

/// Sizes step as malloc's do (16 bytes, less a header of 8), so rounding up wastes nothing.
constexpr std::size_t size_class(std::size_t size) noexcept {
  return (size + 7) / 16;
}
constexpr std::size_t class_size(std::size_t index) noexcept {
  return index * 16 + 8;
}

/// Out of line and cold, so that a coroutine saves no registers for the sake of this call.
#if __has_cpp_attribute(clang::preserve_most)
[[clang::preserve_most, gnu::abi_tag("preserve_most")]]
#endif
[[gnu::noinline, gnu::cold]] inline void*
new_block(std::size_t index) {
  return ::operator new(class_size(index));
}

/// A base class that makes `new` and `delete` use the free lists.
struct Pooled {
  static void* operator new(std::size_t size) {
    const std::size_t index = size_class(size);
    if (index >= free_list_count) return ::operator new(size);
    FreeList& list = free_lists[index];
    FreeList::Block* block = list.first;
    if (block == nullptr) [[unlikely]] {
      return new_block(index);
    }
    list.first = block->next;
    ++list.room;
    return block;
  }

  static void operator delete(void* memory, std::size_t size) noexcept {
    const std::size_t index = size_class(size);
    // A block that is kept would hide a use after free from the sanitizer.
    if (address_sanitizer || index >= free_list_count || free_lists[index].room == 0) {
      ::operator delete(memory);
      return;
    }
    FreeList& list = free_lists[index];
    list.first = ::new (memory) FreeList::Block{list.first};
    --list.room;
  }

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

void open_free_lists() noexcept;
void close_free_lists() noexcept;

}  // namespace leat::detail
