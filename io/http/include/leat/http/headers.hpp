#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <leat/runtime/detail/compiler.hpp>

namespace leat::http {

/// One header line. The value has no white space at its ends.
struct Header {
  std::string_view name;
  std::string_view value;
};

namespace detail {
/// Header lines that a parser has found valid, each ending with CRLF.
struct ValidLines {
  std::string text;
};
}  // namespace detail

/// Headers or trailers, in order. Names match in any letter case. A change ends the views that it
/// has given.
class Headers {
 public:
  class Iterator;

  Headers() = default;
  /// Adds each of `headers`, as in `{{"Accept", "text/html"}}`. Fails as `add` does.
  Headers(std::initializer_list<Header> headers);
  /// The same for those of `Request::headers`.
  Headers(const std::vector<Header>& headers);
  explicit Headers(detail::ValidLines lines) noexcept : lines_(std::move(lines.text)) {}

  /// The value of the first header of that name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const noexcept;
  /// Whether there is one of that name.
  [[nodiscard]] bool contains(std::string_view name) const noexcept {
    return get(name).has_value();
  }
  [[nodiscard]] bool empty() const noexcept { return lines_.empty(); }

  /// Adds a header, after any of the same name. Fails with `Errc::malformed` if `name` is not a
  /// token or `value` holds a control character, so that neither can split a message.
  void add(std::string_view name, std::string_view value);
  /// `add`, in place of any of the same name.
  void set(std::string_view name, std::string_view value);
  /// Removes all of that name.
  void remove(std::string_view name);

  [[nodiscard]] Iterator begin() const noexcept;
  [[nodiscard]] Iterator end() const noexcept;

  /// All of them as HTTP/1.1 writes them: "Name: value", and CRLF.
  [[nodiscard]] std::string_view lines() const noexcept [[clang::lifetimebound]] { return lines_; }

 private:
  std::string lines_;
};

/// Gives each `Header` in turn.
class Headers::Iterator {
 public:
  using value_type = Header;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::forward_iterator_tag;

  Iterator() = default;
  explicit Iterator(std::string_view lines) noexcept : rest_(lines) {}

  Header operator*() const noexcept;
  Iterator& operator++() noexcept;
  Iterator operator++(int) noexcept { return std::exchange(*this, ++Iterator(*this)); }
  bool operator==(const Iterator& other) const noexcept {
    return rest_.size() == other.rest_.size();
  }

 private:
  std::string_view rest_;
};

inline Headers::Iterator Headers::begin() const noexcept {
  return Iterator(lines_);
}

inline Headers::Iterator Headers::end() const noexcept {
  return {};
}

}  // namespace leat::http
