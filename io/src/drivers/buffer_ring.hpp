#pragma once

#include <liburing.h>

#include <cstdint>
#include <vector>

#include <leat/io/buffer.hpp>

namespace leat::detail {

/// Blocks from which the kernel picks one when data arrives. Each that is taken is replaced at
/// once, so the ring runs dry only within one batch of completions, and no reader can hold it
/// empty.
class BufferRing {
 public:
  static constexpr std::uint16_t group = 0;

  /// `capacity` is a power of two. With zero, or on an older kernel, the ring is not `usable`.
  BufferRing(io_uring& ring, unsigned capacity);
  BufferRing(const BufferRing&) = delete;
  BufferRing& operator=(const BufferRing&) = delete;
  ~BufferRing();

  [[nodiscard]] bool usable() const noexcept { return entries_ != nullptr; }

  /// The block that a completion names.
  Block take(std::uint16_t id) noexcept;

  /// Offers one more block, up to the capacity. The ring starts empty, and stays as small as the
  /// load allows, which keeps its blocks in the cache.
  void grow() noexcept;

 private:
  void offer(std::uint16_t id) noexcept;
  [[nodiscard]] std::size_t mapped_size() const noexcept {
    return capacity_ * sizeof(io_uring_buf);
  }

  io_uring& ring_;
  unsigned capacity_;
  io_uring_buf* entries_ = nullptr;
  std::uint16_t tail_ = 0;
  std::vector<Block> blocks_;
  /// How many of those are null, for lack of memory.
  std::size_t unfilled_ = 0;
};

}  // namespace leat::detail
