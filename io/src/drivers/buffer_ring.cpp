#include "buffer_ring.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace leat::detail {

BufferRing::BufferRing(io_uring& ring, unsigned capacity) : ring_(ring), capacity_(capacity) {
  if (capacity == 0) return;
  blocks_.reserve(capacity);
  void* memory =
      mmap(nullptr, mapped_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;

  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(memory);
  registration.ring_entries = capacity;
  registration.bgid = group;
  if (io_uring_register_buf_ring(&ring, &registration, 0) == 0) {
    entries_ = static_cast<io_uring_buf*>(memory);
  } else {
    munmap(memory, mapped_size());
  }
}

BufferRing::~BufferRing() {
  if (!usable()) return;
  io_uring_unregister_buf_ring(&ring_, group);
  munmap(entries_, mapped_size());
}

Block BufferRing::take(std::uint16_t id) noexcept {
  Block block = std::move(blocks_[id]);
  offer(id);
  return block;
}

void BufferRing::grow() noexcept {
  if (unfilled_ > 0) {
    --unfilled_;
    const auto place = std::find(blocks_.begin(), blocks_.end(), nullptr);
    offer(static_cast<std::uint16_t>(place - blocks_.begin()));
    return;
  }
  if (blocks_.size() == capacity_) return;
  blocks_.emplace_back();
  offer(static_cast<std::uint16_t>(blocks_.size() - 1));
}

// Not through `io_uring_buf_ring`, whose flexible array some headers misplace in C++.
void BufferRing::offer(std::uint16_t id) noexcept {
  blocks_[id] = take_block();
  if (!blocks_[id]) {
    ++unfilled_;
    return;
  }
  io_uring_buf& entry = entries_[tail_ & (capacity_ - 1)];
  entry.addr = reinterpret_cast<std::uintptr_t>(blocks_[id].get());
  entry.len = block_size;
  entry.bid = id;
  // The ring's tail lies in the spare field of its first entry.
  io_uring_smp_store_release(&entries_[0].resv, ++tail_);
}

}  // namespace leat::detail
