#pragma once

// The syntax that the heads of requests and responses share (RFC 9112). It is strict: a line ends
// with CRLF and nothing else, and no space comes before a colon.

#include <algorithm>
#include <optional>
#include <string_view>

#include "refusal.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {

inline constexpr Refusal bare_line_feed{400, "a line ends with LF, where HTTP needs CRLF"};
inline constexpr Refusal bad_field{400, "a header is malformed"};
inline constexpr Refusal bad_framing{
    400, "Content-Length or Transfer-Encoding is malformed, or they conflict"};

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

  /// The longest run of those characters, which may be empty.
  std::string_view take(const CharacterSet& allowed) noexcept {
    const char* const start = next_;
    next_ = std::find_if_not(start, end_, [&](char c) { return allowed.has(c); });
    return {start, next_};
  }

  bool skip(std::string_view text) noexcept {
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

  /// Takes the headers and the blank line, and calls `on_field` with each header. Gives their
  /// lines.
  std::optional<std::string_view> take_fields(auto on_field) {
    const char* const start = next_;
    while (!skip('\r')) {
      const std::string_view name = take(token_characters);
      if (name.empty() || !skip(':')) return std::nullopt;
      const char* const value = next_;
      if (!skip_value()) return std::nullopt;
      on_field(Header{name, trim({value, next_})});
    }
    if (!skip('\n')) return std::nullopt;
    return std::string_view(start, next_ - crlf.size());
  }
  /// Whether a header went on over a second line. Its value then held the line break.
  [[nodiscard]] bool has_folded_field() const noexcept { return has_folded_field_; }

 private:
  bool skip_value() noexcept {
    while (true) {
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
