#include "memory/depot.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <new>
#include <utility>

namespace leat::detail {
namespace {

constexpr std::size_t slab_size = std::size_t{64} << 10;
constexpr std::size_t slabs_in_a_mapping = 16;

/// 32 MiB. Spares beyond these are released at once, and the rest when the burst is over.
constexpr std::size_t most_spares = 512;

/// A size with this many slabs is likely to fill the next few.
constexpr std::size_t slabs_before_populating = 4;
constexpr std::size_t slabs_populated_at_once = 4;

/// MADV_POPULATE_WRITE, which older headers lack. Kernels before 5.14 refuse it, to no harm.
constexpr int populate_for_writing = 23;

/// Where in its page the first block of a size starts. If that were the same for all, a task's
/// fiber and its frames would agree in their low address bits, and the processor would take them
/// for one.
constexpr std::size_t first_gap(std::size_t index) noexcept {
  return index * 23 % 61 * 64;
}

std::size_t offset_in_slab(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) % slab_size;
}

}  // namespace

/// The header at the start of a slab.
class alignas(64) Slab : public ListNode {
 public:
  Slab(std::size_t index, std::size_t gap) noexcept : index_(index), uncut_(sizeof(Slab) + gap) {}

  static Slab& of(void* block) noexcept {
    return *reinterpret_cast<Slab*>(static_cast<std::byte*>(block) - offset_in_slab(block));
  }

  std::byte* bytes() noexcept { return reinterpret_cast<std::byte*>(this); }
  [[nodiscard]] std::size_t index() const noexcept { return index_; }
  [[nodiscard]] bool unused() const noexcept { return lent_ == 0; }
  [[nodiscard]] bool exhausted() const noexcept {
    return returned_ == nullptr && uncut_ + class_size(index_) > slab_size;
  }

  /// Fills the front of `blocks`, and says how many it had.
  std::size_t take(std::span<void*> blocks) noexcept {
    std::size_t count = 0;
    while (count < blocks.size() && returned_ != nullptr) {
      blocks[count++] = std::exchange(returned_, returned_->next);
    }
    const std::size_t size = class_size(index_);
    for (; count < blocks.size() && uncut_ + size <= slab_size; uncut_ += size) {
      blocks[count++] = bytes() + uncut_;
    }
    lent_ += count;
    return count;
  }

  void give(void* block) noexcept {
    --lent_;
    returned_ = ::new (block) FreeBlock{returned_};
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  std::size_t index_;
  std::size_t lent_ = 0;
  FreeBlock* returned_ = nullptr;
  /// Blocks are cut as they are needed, so that a slab which is hardly used takes up one page.
  std::size_t uncut_;
};

Depot& Depot::instance() noexcept {
  // Never destroyed, since a static object may hold a task.
  alignas(Depot) static std::array<std::byte, sizeof(Depot)> room;
  static auto* const depot = ::new (room.data()) Depot;
  return *depot;
}

Depot::Depot() noexcept {
  // Otherwise a child could inherit the lock from a thread that it does not have.
  const auto unlock = [] { instance().mutex_.unlock(); };
  pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
}

std::size_t Depot::take(std::size_t index, std::span<void*> blocks) {
  std::unique_lock guard(mutex_);
  List<Slab>& open = classes_[index].open;
  if (open.empty()) add_slab(index, guard);

  Slab& slab = open.front();
  const std::size_t count = slab.take(blocks);
  if (slab.exhausted()) slab.unlink();
  return count;
}

void Depot::give(std::span<void* const> blocks) noexcept {
  std::unique_lock guard(mutex_);
  for (void* const block : blocks) {
    Slab& slab = Slab::of(block);
    SizeClass& size = classes_[slab.index()];
    slab.give(block);
    if (!slab.linked()) size.open.push_back(slab);
    if (!slab.unused()) continue;
    slab.unlink();
    --size.slab_count;
    add_spare(slab);
  }
  const bool too_many = spare_count_ > most_spares;
  guard.unlock();
  if (too_many) release_spares_beyond(most_spares);
}

void Depot::add_slab(std::size_t index, std::unique_lock<std::mutex>& guard) {
  SizeClass& size = classes_[index];
  const bool is_in_a_burst = size.slab_count >= slabs_before_populating;
  if (is_in_a_burst && spares_.empty()) populate_spares(guard);
  std::byte* const bytes = spares_.empty() ? take_vacant() : take_spare();
  const std::size_t gap = size.slab_count++ == 0 ? first_gap(index) : 0;
  size.open.push_back(*::new (bytes) Slab(index, gap));
}

/// One call costs much less than a fault for each page.
void Depot::populate_spares(std::unique_lock<std::mutex>& guard) {
  std::byte* const first = take_vacant();
  std::size_t count = 1;
  while (count < slabs_populated_at_once && !vacant_.empty() &&
         vacant_.front() == first + count * slab_size) {
    take_vacant();
    ++count;
  }
  guard.unlock();
  madvise(first, count * slab_size, populate_for_writing);
  guard.lock();
  // Backwards, so that they are used in the order of their addresses. A spare's size is not read.
  while (count > 0) add_spare(*::new (first + --count * slab_size) Slab(0, 0));
}

void Depot::add_spare(Slab& slab) noexcept {
  spares_.push_back(slab);
  ++spare_count_;
}

std::byte* Depot::take_spare() noexcept {
  // The last one is the most likely to be in the cache.
  Slab& spare = spares_.back();
  spare.unlink();
  --spare_count_;
  return spare.bytes();
}

void Depot::add_vacant(std::byte* bytes) noexcept {
  vacant_.push_back(bytes);
  std::ranges::push_heap(vacant_, std::greater());
}

std::byte* Depot::take_vacant() {
  if (vacant_.empty()) map_more();
  std::ranges::pop_heap(vacant_, std::greater());
  std::byte* const bytes = vacant_.back();
  vacant_.pop_back();
  return bytes;
}

void Depot::map_more() {
  const std::size_t needed = mapped_count_ + slabs_in_a_mapping;
  if (vacant_.capacity() < needed) vacant_.reserve(2 * needed);
  // One slab more than is needed, to have room for aligning them.
  void* const mapping = mmap(nullptr, (slabs_in_a_mapping + 1) * slab_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  std::byte* const first = static_cast<std::byte*>(mapping) + (slab_size - offset_in_slab(mapping));
  for (std::size_t slab = 0; slab < slabs_in_a_mapping; ++slab)
    add_vacant(first + slab * slab_size);
  mapped_count_ = needed;
}

void Depot::release_spares_beyond(std::size_t kept) noexcept {
  std::unique_lock guard(mutex_);
  while (spare_count_ > kept) {
    std::byte* const bytes = spares_.pop_front().bytes();
    --spare_count_;
    guard.unlock();
    // Not `munmap`, whose holes would count against the process's limit on mappings.
    madvise(bytes, slab_size, MADV_DONTNEED);
    guard.lock();
    add_vacant(bytes);
  }
}

}  // namespace leat::detail
