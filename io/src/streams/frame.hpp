#pragma once

#include <arpa/inet.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace leat::detail {

inline constexpr std::size_t frame_header_size = sizeof(std::uint32_t);

inline auto encode_frame_header(std::uint32_t size) noexcept {
  return std::bit_cast<std::array<char, frame_header_size>>(htonl(size));
}

inline std::uint32_t decode_frame_header(const char* header) noexcept {
  std::uint32_t size = 0;
  std::memcpy(&size, header, sizeof(size));
  return ntohl(size);
}

}  // namespace leat::detail
