#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include <leat/http/request.hpp>
#include <leat/runtime/detail/text.hpp>

namespace leat::http::detail {

using leat::detail::equal_ignoring_case;
using leat::detail::to_lower;

inline constexpr std::string_view crlf = "\r\n";

constexpr bool is_alphanumeric(char c) noexcept {
  return (c >= '0' && c <= '9') || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}

constexpr bool is_one_of(char c, std::string_view set) noexcept {
  return set.find(c) != std::string_view::npos;
}

constexpr bool is_token(std::string_view text) noexcept {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return is_alphanumeric(c) || is_one_of(c, "!#$%&'*+-.^_`|~");
  });
}

constexpr std::string_view trim(std::string_view text) noexcept {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

/// Removes and gives what comes before the first `separator`, or all if there is none.
constexpr std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

/// Empty unless `text` is all digits. A number that is too large saturates.
inline std::optional<std::uint64_t> to_number(std::string_view text, int base = 10) noexcept {
  std::uint64_t number = UINT64_MAX;
  const char* const end = text.data() + text.size();
  if (text.empty() || std::from_chars(text.data(), end, number, base).ptr != end) return {};
  return number;
}

/// Removes and gives the first of `fields`, which are header lines that are known to be valid.
constexpr Header take_field(std::string_view& fields) noexcept {
  std::string_view line = take_until(fields, '\n');
  line.remove_suffix(1);
  const std::string_view name = take_until(line, ':');
  return {name, trim(line)};
}

constexpr std::optional<std::string_view> find_field(std::string_view fields,
                                                     std::string_view name) noexcept {
  while (!fields.empty()) {
    const Header field = take_field(fields);
    if (equal_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

}  // namespace leat::http::detail
