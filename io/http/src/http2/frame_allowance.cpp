#include "frame_allowance.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <utility>

namespace leat::http::detail::http2 {

bool FrameAllowance::admit(std::string_view input) noexcept {
  while (!input.empty()) {
    if (std::exchange(is_padded_, false)) {
      const std::size_t padding = static_cast<unsigned char>(input.front());
      if (1 + padding >= to_skip_ && !spend()) return false;
    }
    const std::size_t skipped = std::min(to_skip_, input.size());
    to_skip_ -= skipped;
    input.remove_prefix(skipped);

    const std::size_t copied = input.copy(&header_[header_size_], header_.size() - header_size_);
    header_size_ += copied;
    input.remove_prefix(copied);
    if (header_size_ < header_.size()) break;

    header_size_ = 0;
    const auto byte = [&](std::size_t index) -> std::size_t {
      return static_cast<unsigned char>(header_[index]);
    };
    to_skip_ = byte(0) << 16 | byte(1) << 8 | byte(2);
    const bool carries_data = byte(3) == NGHTTP2_DATA && to_skip_ > 0;
    if (!carries_data && !spend()) return false;
    is_padded_ = carries_data && (byte(4) & NGHTTP2_FLAG_PADDED) != 0;
  }
  return true;
}

bool FrameAllowance::spend() noexcept {
  if (earned_ == 0) return unearned_.try_acquire();
  --earned_;
  return true;
}

}  // namespace leat::http::detail::http2
