#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <leat/http/headers.hpp>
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

constexpr bool is_control(char c) noexcept {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}

/// A test of characters that is worked out at compile time.
class CharacterSet {
 public:
  consteval explicit CharacterSet(bool (*includes)(char)) {
    for (std::size_t code = 0; code < members_.size(); ++code) {
      members_[code] = includes(static_cast<char>(code));
    }
  }

  [[nodiscard]] constexpr bool has(char c) const noexcept {
    return members_[static_cast<unsigned char>(c)];
  }
  [[nodiscard]] constexpr bool has_all(std::string_view text) const noexcept {
    return count_leading(text) == text.size();
  }
  /// How many characters at the front of `text` are members.
  [[nodiscard]] constexpr std::size_t count_leading(std::string_view text) const noexcept {
    // The runs are short, so a plain loop beats the unrolled one of `std::find_if`.
    std::size_t count = 0;
    while (count < text.size() && has(text[count])) ++count;
    return count;
  }

 private:
  std::array<bool, 256> members_{};
};

inline constexpr CharacterSet token_characters([](char c) {
  return is_alphanumeric(c) || is_one_of(c, "!#$%&'*+-.^_`|~");
});
inline constexpr CharacterSet value_characters([](char c) { return !is_control(c) || c == '\t'; });
inline constexpr CharacterSet blanks([](char c) { return is_one_of(c, " \t\r\n"); });

constexpr bool is_token(std::string_view text) noexcept {
  return !text.empty() && token_characters.has_all(text);
}

constexpr std::string_view trim(std::string_view text) noexcept {
  while (!text.empty() && blanks.has(text.front())) text.remove_prefix(1);
  while (!text.empty() && blanks.has(text.back())) text.remove_suffix(1);
  return text;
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
  const std::string_view name = take_until(line, ':');
  return {name, trim(line)};
}

constexpr std::optional<std::string_view> find_field(std::string_view fields,
                                                     std::string_view name) noexcept {
  while (!fields.empty()) {
    const std::string_view line = take_until(fields, '\n');
    if (line.size() <= name.size() || line[name.size()] != ':') continue;
    const std::string_view given = line.substr(0, name.size());
    // Most names are spelt as they are asked for, which is much quicker to see.
    if ((given == name || equal_ignoring_case(given, name)) && !is_one_of(':', name)) {
      return trim(line.substr(name.size() + 1));
    }
  }
  return std::nullopt;
}

inline void append_field(std::string& fields, Header field) {
  fields.append(field.name).append(": ").append(field.value).append(crlf);
}

/// Whether a list such as "a, b" has that item, in any letter case.
constexpr bool has_item(std::string_view list, std::string_view item) noexcept {
  while (!list.empty()) {
    if (equal_ignoring_case(trim(take_until(list, ',')), item)) return true;
  }
  return false;
}

/// The same for all the lists in the headers called `name`.
constexpr bool field_has_item(std::string_view fields, std::string_view name,
                              std::string_view item) noexcept {
  while (!fields.empty()) {
    const Header field = take_field(fields);
    if (equal_ignoring_case(field.name, name) && has_item(field.value, item)) return true;
  }
  return false;
}

/// Those that may be passed on: none that frames a message or concerns only one connection.
Headers end_to_end(const Headers& headers);

std::string lower_case(std::string_view text);

struct Decoded {
  std::string text;
  /// False if a "%" was not followed by two hexadecimal digits. It is then kept as it is.
  bool valid = true;
};

Decoded percent_decode(std::string_view text);
/// Escapes all but letters, digits, "-._~" and what is `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = {});

std::string base64(std::string_view bytes);

}  // namespace leat::http::detail
