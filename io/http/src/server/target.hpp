#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leat::http::detail {

/// How a path spells a slash that is inside a segment.
inline constexpr std::string_view escaped_slash = "%2F";

/// A request's target, taken apart. It borrows the text.
class Target {
 public:
  /// Gives what is wrong with `text`, or nothing.
  std::string_view parse(std::string_view text);
  /// The same for a text that `size_of_plain_path` covers.
  void set_plain_path(std::string_view text) noexcept { text_ = path_ = text; }

  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  [[nodiscard]] std::string_view query() const noexcept { return query_; }
  /// Has one spelling for each resource, so that a route cannot be bypassed with another. Its only
  /// escapes are "%2F", and "%25" for a "%" that would otherwise seem to begin one of the two.
  [[nodiscard]] std::string_view path() const noexcept { return path_; }
  /// A part of `path`, with those escapes undone.
  [[nodiscard]] std::string_view unescaped(std::string_view part) const noexcept;
  /// The host and port of a target that is a whole URL. Otherwise empty.
  [[nodiscard]] std::string_view authority() const noexcept { return authority_; }

 private:
  struct Rewritten {
    std::string path;
    std::string unescaped;
  };

  std::string_view take_authority() noexcept;
  std::string_view rewrite_path();

  std::string_view text_;
  std::string_view authority_;
  std::string_view path_;
  std::string_view query_;
  std::unique_ptr<Rewritten> rewritten_;
};

/// How much of the front of `text` is a path in which there is nothing to decode or to resolve.
std::size_t size_of_plain_path(std::string_view text) noexcept;

/// Whether `text` may be the value of a Host header.
bool is_host(std::string_view text) noexcept;

/// Resolves "." and "..", merges runs of "/", and begins with one. Empty if it climbs above that.
std::optional<std::string> normalize(std::string_view path);

std::optional<std::string> find_in_query(std::string_view query, std::string_view name);

/// A target whose `Target::path` is `path`.
std::string encode_path(std::string_view path);

}  // namespace leat::http::detail
