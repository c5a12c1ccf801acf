#pragma once

#include <cstddef>
#include <string_view>

namespace leat::websocket::detail {

/// How many bytes at the start of `text` are whole, valid characters.
std::size_t utf8_length(std::string_view text);

inline bool is_utf8(std::string_view text) {
  return utf8_length(text) == text.size();
}

}  // namespace leat::websocket::detail
