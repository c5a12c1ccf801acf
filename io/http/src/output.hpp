#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include <leat/io/any_stream.hpp>

namespace leat::http::detail {

/// Gathers responses for one send. It holds memory only while it holds bytes.
/// Once a send has failed or been cancelled, nothing more is sent.
class Output {
 public:
  Output(AnyStream& stream, Duration transfer_time) noexcept
      : stream_(stream), transfer_time_(transfer_time) {}

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] bool broken() const noexcept { return broken_; }
  /// Whether `size` more bytes can be gathered without an allocation.
  [[nodiscard]] bool has_room_for(std::size_t size) const noexcept {
    return size < capacity - size_;
  }

  void append(std::string_view bytes) {
    if (block_ && has_room_for(bytes.size())) [[likely]] {
      std::memcpy(block_.get() + size_, bytes.data(), bytes.size());
      size_ += bytes.size();
    } else {
      append_slowly(bytes);
    }
  }

  /// Sends what has gathered, and then `tail`, most of which is not copied if it is large.
  Task<> flush(std::string_view tail = {});

 private:
  static constexpr std::size_t capacity = leat::detail::block_size;

  void append_slowly(std::string_view bytes);
  /// Copies as much as fits into the block, and gives the rest.
  std::string_view fill_block(std::string_view bytes);

  AnyStream& stream_;
  Duration transfer_time_;
  leat::detail::Block block_;
  std::size_t size_ = 0;
  /// What follows a full block.
  std::string overflow_;
  bool broken_ = false;
};

}  // namespace leat::http::detail
