#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace leat::http::detail {

/// A request's target, taken apart. It borrows the text.
class Target {
 public:
  /// Gives what is wrong with `text`, or nothing.
  std::string_view parse(std::string_view text);

  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  [[nodiscard]] std::string_view query() const noexcept { return query_; }
  /// Has one spelling for each resource, so that a route cannot be bypassed with another.
  [[nodiscard]] std::string_view path() const noexcept {
    return rewritten_path_.empty() ? path_ : rewritten_path_;
  }

 private:
  std::string_view text_;
  std::string_view path_;
  std::string_view query_;
  std::string rewritten_path_;
};

/// Resolves "." and "..", merges runs of "/", and begins with one. Empty if it climbs above that.
std::optional<std::string> normalize(std::string_view path);

std::optional<std::string> find_in_query(std::string_view query, std::string_view name);

/// Percent-encodes all but "/" and the characters that never need it.
std::string encode_path(std::string_view path);

}  // namespace leat::http::detail
