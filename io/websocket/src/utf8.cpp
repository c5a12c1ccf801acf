#include "utf8.hpp"

#include <cstdint>
#include <cstring>

#include <leat/runtime/detail/text.hpp>

namespace leat::websocket::detail {
namespace {

/// Removes `Size` bytes at a time from the front of `text`, for as long as they are all ASCII.
template <std::size_t Size>
void skip_ascii(std::string_view& text) noexcept {
  while (text.size() >= Size) {
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < Size; at += sizeof(bits)) {
      std::uint64_t word = 0;
      std::memcpy(&word, &text[at], sizeof(word));
      bits |= word;
    }
    if ((bits & 0x8080'8080'8080'8080) != 0) return;
    text.remove_prefix(Size);
  }
}

bool is_ascii(char byte) noexcept {
  return static_cast<unsigned char>(byte) < 0x80;
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty()) {
    if (is_ascii(rest.front())) {
      skip_ascii<64>(rest);
      skip_ascii<8>(rest);
      while (!rest.empty() && is_ascii(rest.front())) rest.remove_prefix(1);
      continue;
    }
    const std::size_t length = leat::detail::character_length(rest);
    if (length == 0) break;
    rest.remove_prefix(length);
  }
  return text.size() - rest.size();
}

}  // namespace leat::websocket::detail
