#include "memory/free_lists.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <span>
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
static_assert(bytes_kept_of_each_size / class_size(0) <= UINT16_MAX);

constexpr std::size_t largest_batch = 64;

/// A burst is over when no list has overflowed for this long.
constexpr Duration quiet_time = std::chrono::milliseconds(50);

/// A block that is used again would hide a use after free from the sanitizer.
bool uses_plain_heap() noexcept {
  return &__asan_init != nullptr;
}

/// How many blocks go to or from the depot at once.
std::size_t batch_size(std::size_t index) noexcept {
  return std::min(largest_batch, 8192 / class_size(index));
}

void give_back(void* block) noexcept {
  Depot::instance().give({&block, 1});
}

void drain_a_batch(std::size_t index) noexcept {
  FreeList& list = free_blocks[index].list;
  std::array<void*, largest_batch> blocks;
  const std::size_t most = batch_size(index);
  std::size_t count = 0;
  while (count < most && !list.empty()) blocks[count++] = list.pop();
  Depot::instance().give({blocks.data(), count});
}

void drain_all() noexcept {
  for (std::size_t index = 0; index < size_class_count; ++index) {
    auto& [spare, list] = free_blocks[index];
    while (!list.empty()) drain_a_batch(index);
    if (spare.full()) give_back(spare.take());
  }
}

}  // namespace

void* refill_and_allocate(std::size_t index) {
  if (uses_plain_heap()) return ::operator new(class_size(index));
  FreeList& list = free_blocks[index].list;
  std::array<void*, largest_batch> blocks;
  const std::size_t most = std::min(list.room() + 1, batch_size(index));
  std::size_t count = Depot::instance().take(index, {blocks.data(), most});
  // Backwards, so that they are used in the order of their addresses.
  while (count > 1) list.push(blocks[--count]);
  return blocks.front();
}

void drain_and_free(void* block, std::size_t index) noexcept {
  if (uses_plain_heap()) return ::operator delete(block);
  FreeList& list = free_blocks[index].list;
  const bool is_closed = list.empty();
  if (is_closed) return give_back(block);
  drain_a_batch(index);
  list.push(block);
  // A timer would move a simulation's clock.
  if (!Loop::here()->virtual_time) Loop::here()->trimmer.note_surplus();
}

void open_free_lists() noexcept {
  if (uses_plain_heap()) return;
  for (std::size_t index = 0; index < size_class_count; ++index) {
    const auto room = static_cast<std::uint16_t>(bytes_kept_of_each_size / class_size(index));
    free_blocks[index].list = FreeList(room);
    free_blocks[index].spare.open();
  }
}

void close_free_lists() noexcept {
  if (uses_plain_heap()) return;
  drain_all();
  free_blocks.fill({});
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
