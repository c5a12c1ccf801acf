#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace leat::detail {

/// These two know only ASCII, as protocols do, whatever the locale.
constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return to_lower(x) == to_lower(y); });
}

/// The length of the UTF-8 character that starts `text`, or 0 if none does (RFC 3629, section 4).
std::size_t character_length(std::string_view text);

/// Text from outside must not be able to start a line of its own, or to drive a terminal.
/// Bytes that are not UTF-8 are escaped too, since whoever reads the line may refuse them.
std::string escape_controls(std::string_view text);

}  // namespace leat::detail
