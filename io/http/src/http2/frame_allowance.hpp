#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <leat/runtime/rate_limiter.hpp>

namespace leat::http::detail::http2 {

/// Bounds the frames that carry no part of a body: pings, settings, priorities, window updates,
/// empty frames and the like. Honest peers send those in step with the messages, at any speed. So
/// messages earn a few each, and only the rest are limited by time.
class FrameAllowance {
 public:
  static constexpr std::size_t per_second = 1000;

  explicit FrameAllowance(std::size_t preface_size) : to_skip_(preface_size) {}

  /// For a frame of a message that was sent, or a request that has begun to arrive.
  void earn() noexcept { earned_ += 8; }

  /// Counts the frames in the next bytes of input, and says whether they are within the allowance.
  /// It finds them itself, since nghttp2 does not report those that it ignores.
  [[nodiscard]] bool admit(std::string_view input) noexcept;

 private:
  bool spend() noexcept;

  /// The rest of the preface, or of a frame's payload.
  std::size_t to_skip_;
  /// Whether the next byte says how much of a DATA frame is padding, which may be all of it.
  bool is_padded_ = false;
  std::array<char, 9> header_{};
  std::size_t header_size_ = 0;

  std::uint64_t earned_ = 0;
  RateLimiter unearned_{per_second, per_second};
};

}  // namespace leat::http::detail::http2
