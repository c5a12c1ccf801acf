#include "memory/free_lists.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <leat/runtime/detail/frame_pool.hpp>

#include "loop/loop.hpp"
#include "memory/depot.hpp"

// Defined if AddressSanitizer is in the program, whether or not leat was compiled with it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();

namespace leat::detail {
namespace {

constexpr std::size_t bytes_kept_of_each_size = std::size_t{256} << 10;

/// A burst is over when no list has overflowed for this long.
constexpr Duration quiet_time = std::chrono::milliseconds(50);

/// A block that is used again would hide a use after free from the sanitizer.
bool uses_plain_heap() noexcept {
  return &__asan_init != nullptr;
}

/// How many blocks go to or from the depot at once.
std::size_t batch_size(std::size_t index) noexcept {
  return std::min<std::size_t>(64, 8192 / class_size(index));
}

void drain(std::size_t index, std::size_t most) noexcept {
  FreeList& list = free_lists[index];
  if (list.first != nullptr)
    list.room += static_cast<std::ptrdiff_t>(Depot::instance().give(list.first, most));
}

void drain_all() noexcept {
  for (std::size_t index = 0; index < size_class_count; ++index) {
    while (free_lists[index].first != nullptr) drain(index, batch_size(index));
  }
}

}  // namespace

void* refill_and_allocate(std::size_t index) {
  if (uses_plain_heap()) return ::operator new(class_size(index));
  FreeList& list = free_lists[index];
  const auto room = static_cast<std::size_t>(list.room);
  const Depot::Batch batch = Depot::instance().take(index, std::min(room + 1, batch_size(index)));
  list.first = batch.first->next;
  list.room -= static_cast<std::ptrdiff_t>(batch.count) - 1;
  return batch.first;
}

void drain_and_free(void* block, std::size_t index) noexcept {
  FreeList& list = free_lists[index];
  if (uses_plain_heap()) {
    list.room = 0;
    return ::operator delete(block);
  }
  list.first = ::new (block) FreeBlock{list.first};
  const bool is_open = list.first->next != nullptr;
  drain(index, batch_size(index));
  // A timer would move a simulation's clock.
  if (is_open && !Loop::here()->virtual_time) Loop::here()->trimmer.note_surplus();
}

void open_free_lists() noexcept {
  if (uses_plain_heap()) return;
  for (std::size_t index = 0; index < size_class_count; ++index) {
    free_lists[index].room =
        static_cast<std::ptrdiff_t>(bytes_kept_of_each_size / class_size(index));
  }
}

void close_free_lists() noexcept {
  if (uses_plain_heap()) return;
  drain_all();
  for (FreeList& list : free_lists) list.room = 0;
  Depot::release_spares();
}

void MemoryTrimmer::note_surplus() noexcept {
  if (linked()) {
    surplus_since_armed_ = true;
  } else {
    arm(now() + quiet_time);
  }
}

void MemoryTrimmer::expire() noexcept {
  if (std::exchange(surplus_since_armed_, false)) return arm(now() + quiet_time);
  // Each block in a list keeps a whole slab alive.
  drain_all();
  Depot::release_spares();
  Loop::here()->unstarted.shrink();
}

}  // namespace leat::detail
