#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string_view>

#include <leat/io/buffer.hpp>

namespace leat::websocket::detail {

/// Bytes that are gathered for one send. Unlike a string, it lets frames be encoded in place.
class SendBuffer {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::string_view view() const noexcept { return {data(), size_}; }

  /// Gives room for `count` more bytes, which become a part of the buffer at `commit`.
  std::span<char> prepare(std::size_t count) {
    if (count > capacity_ - size_) grow(std::max(size_ + count, 2 * capacity_));
    return {data() + size_, count};
  }
  void commit(std::size_t count) noexcept { size_ += count; }

 private:
  /// From this size, one of the loop's spare blocks is better than `new`. The latest has often just
  /// been received into, so it is in the cache, and the heap is not grown and trimmed at each turn.
  static constexpr std::size_t least_in_block = 2048;

  [[nodiscard]] char* data() const noexcept { return block_ ? block_.get() : heap_.get(); }

  void grow(std::size_t capacity) {
    SendBuffer larger;
    if (capacity >= least_in_block && capacity <= leat::detail::block_size) {
      larger.block_ = leat::detail::take_block();
      if (!larger.block_) throw std::bad_alloc();
      larger.capacity_ = leat::detail::block_size;
    } else {
      larger.heap_ = std::make_unique_for_overwrite<char[]>(capacity);
      larger.capacity_ = capacity;
    }
    larger.size_ = view().copy(larger.data(), size_);
    *this = std::move(larger);
  }

  /// At most one of these is set.
  leat::detail::Block block_;
  std::unique_ptr<char[]> heap_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace leat::websocket::detail
