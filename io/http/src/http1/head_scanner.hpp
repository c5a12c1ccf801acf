#pragma once

// The syntax that the heads of requests and responses share (RFC 9112). It is strict: a line ends
// with CRLF and nothing else, and no space comes before a colon.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "refusal.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {

inline constexpr Refusal bare_line_feed{400, "a line ends with LF, where HTTP needs CRLF"};
inline constexpr Refusal bad_field{400, "a header is malformed"};
inline constexpr Refusal bad_framing{
    400, "Content-Length or Transfer-Encoding is malformed, or they conflict"};

/// Moves `next` towards the first control character, 16 bytes at a time while there are that many.
inline const char* skip_towards_control(const char* next, const char* end) noexcept {
  using Sixteen [[gnu::vector_size(16)]] = unsigned char;
  constexpr bool is_little_endian = std::endian::native == std::endian::little;
  while (end - next >= 16) {
    Sixteen bytes;
    std::memcpy(&bytes, next, sizeof(bytes));
    const auto controls = (bytes < 0x20) | (bytes == 0x7f);
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &controls, sizeof(halves));
    for (const std::uint64_t half : halves) {
      if (half != 0) {
        return next + (is_little_endian ? std::countr_zero(half) : std::countl_zero(half)) / 8;
      }
      next += 8;
    }
  }
  return next;
}

/// Whether a header's name is `lower_case_name`, which has only letters and hyphens. It is quicker
/// than `equal_ignoring_case`, and right only for a token.
constexpr bool is_named(std::string_view token, std::string_view lower_case_name) noexcept {
  if (token.size() != lower_case_name.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < lower_case_name.size(); ++i) {
    difference |= (token[i] | 0x20) ^ lower_case_name[i];
  }
  return difference == 0;
}

/// Takes a head from the front, a part at a time. It stays where a part first fails to match.
class HeadScanner {
 public:
  explicit HeadScanner(std::string_view bytes) noexcept
      : begin_(bytes.data()), next_(begin_), end_(begin_ + bytes.size()) {}

  /// After a failure: whether only the end of the bytes was in the way.
  [[nodiscard]] bool needs_more() const noexcept { return next_ == end_; }
  [[nodiscard]] std::size_t size_taken() const noexcept {
    return static_cast<std::size_t>(next_ - begin_);
  }
  [[nodiscard]] std::string_view rest() const noexcept { return {next_, end_}; }

  /// The longest run of those characters, which may be empty.
  std::string_view take(const CharacterSet& allowed) noexcept {
    return take(allowed.count_leading(rest()));
  }
  /// That many bytes of the `rest`.
  std::string_view take(std::size_t size) noexcept {
    return {std::exchange(next_, next_ + size), size};
  }

  bool skip(std::string_view text) noexcept {
    if (rest().starts_with(text)) [[likely]] {
      next_ += text.size();
      return true;
    }
    return std::all_of(text.begin(), text.end(), [this](char c) { return skip(c); });
  }
  bool skip(char c) noexcept {
    if (next_ == end_ || *next_ != c) return false;
    ++next_;
    return true;
  }

  /// Takes "HTTP/1.0" or "HTTP/1.1".
  bool take_version() noexcept {
    if (!skip("HTTP/1.")) return false;
    is_http_1_0_ = skip('0');
    return is_http_1_0_ || skip('1');
  }
  [[nodiscard]] bool is_http_1_0() const noexcept { return is_http_1_0_; }

  /// Takes the headers and the blank line, and gives their lines. It calls `on_field` with the name
  /// of each, and its value, which may have white space at its ends.
  std::optional<std::string_view> take_fields(auto on_field) {
    const char* const start = next_;
    while (!skip('\r')) {
      const std::string_view name = take(token_characters);
      if (name.empty() || !skip(':')) return std::nullopt;
      skip(' ');
      const char* const value = next_;
      if (!skip_value()) return std::nullopt;
      on_field(name, std::string_view(value, next_ - crlf.size()));
    }
    if (!skip('\n')) return std::nullopt;
    return std::string_view(start, next_ - crlf.size());
  }
  /// Whether a header went on over a second line. Its value then held the line break.
  [[nodiscard]] bool has_folded_field() const noexcept { return has_folded_field_; }

 private:
  [[gnu::always_inline]] bool skip_value() noexcept {
    while (true) {
      next_ = skip_towards_control(next_, end_);
      take(value_characters);
      if (!skip(crlf)) return false;
      if (!skip(' ') && !skip('\t')) return true;
      has_folded_field_ = true;
    }
  }

  const char* const begin_;
  const char* next_;
  const char* const end_;
  bool is_http_1_0_ = false;
  bool has_folded_field_ = false;
};

/// What the Connection headers of one message ask for.
class ConnectionOptions {
 public:
  void add(std::string_view list) noexcept {
    while (!list.empty()) {
      const std::string_view option = trim(take_until(list, ','));
      close_ = close_ || equal_ignoring_case(option, "close");
      keep_alive_ = keep_alive_ || equal_ignoring_case(option, "keep-alive");
      upgrade_ = upgrade_ || equal_ignoring_case(option, "upgrade");
    }
  }

  [[nodiscard]] bool keeps_alive(bool is_http_1_0) const noexcept {
    return !close_ && (keep_alive_ || !is_http_1_0);
  }
  [[nodiscard]] bool upgrades() const noexcept { return upgrade_; }

 private:
  bool close_ = false;
  bool keep_alive_ = false;
  bool upgrade_ = false;
};

/// Empty unless `value` is one number that fits in 64 bits.
inline std::optional<std::uint64_t> to_length(std::string_view value) noexcept {
  const std::optional<std::uint64_t> length = to_number(value);
  return length == UINT64_MAX ? std::nullopt : length;
}

inline bool has_bare_line_feed(std::string_view bytes) noexcept {
  while (is_one_of('\n', bytes)) {
    const std::string_view line = take_until(bytes, '\n');
    if (!line.ends_with('\r')) return true;
    if (line == "\r") break;
  }
  return false;
}

}  // namespace leat::http::detail::http1
