#pragma once

// Frames as RFC 6455 lays them out, written without the library.

#include <cstddef>
#include <string>
#include <string_view>

namespace wire {

/// A frame's first byte is one of these, with `last` unless more fragments follow.
enum : unsigned { more = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };
inline constexpr unsigned last = 0x80;

inline std::string big_endian(std::size_t value, int bytes) {
  std::string digits;
  for (int at = bytes - 1; at >= 0; --at) digits += static_cast<char>(value >> (8 * at));
  return digits;
}

inline std::string masked(std::string_view payload, std::string_view mask) {
  std::string bytes(payload);
  for (std::size_t at = 0; at < bytes.size() && !mask.empty(); ++at) {
    bytes[at] = static_cast<char>(bytes[at] ^ mask[at % 4]);
  }
  return bytes;
}

/// A server's has no mask.
inline std::string header(unsigned first, std::size_t size, std::string_view mask = "m4sk") {
  const std::size_t flag = mask.empty() ? 0 : 0x80;
  std::string bytes = big_endian(first, 1);
  if (size < 126) {
    bytes += big_endian(flag | size, 1);
  } else if (size < 0x10000) {
    bytes += big_endian(flag | 126, 1) + big_endian(size, 2);
  } else {
    bytes += big_endian(flag | 127, 1) + big_endian(size, 8);
  }
  return bytes.append(mask);
}

inline std::string frame(unsigned first, std::string_view payload, std::string_view mask = "m4sk") {
  return header(first, payload.size(), mask) + masked(payload, mask);
}

inline std::string closing(std::size_t code, std::string_view reason = "",
                           std::string_view mask = "m4sk") {
  return frame(last | close, big_endian(code, 2).append(reason), mask);
}

inline std::size_t number_in(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace wire
