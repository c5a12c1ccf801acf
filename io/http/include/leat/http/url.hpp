#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <leat/runtime/detail/compiler.hpp>

namespace leat::http {

/// An http or https URL. The scheme and host are in lower case, a default port and any fragment are
/// left out, and the path is at least "/".
class Url {
 public:
  /// The longest text that is taken for one.
  static constexpr std::size_t max_size = std::size_t{32} * 1024;

  /// Drops the white space around `text`, and escapes what may not stand in a URL, such as a space.
  /// Fails with `Errc::malformed`, saying what is wrong, or with `Errc::too_large`.
  explicit Url(std::string_view text);

  /// Where a link or a Location leads from here. Empty unless that is an http or https URL.
  [[nodiscard]] std::optional<Url> resolve(std::string_view reference) const;

  /// Adds `name=value` to the query, with both escaped.
  Url& add_query(std::string_view name, std::string_view value);
  /// Escapes all but letters, digits and "-._~", so that `text` can be one segment of a path.
  static std::string escape(std::string_view text);

  /// Whether the scheme is https.
  [[nodiscard]] bool is_https() const noexcept { return text_[4] == 's'; }
  /// What stands before an "@", still escaped.
  [[nodiscard]] std::string_view user_info() const noexcept;
  /// An IPv6 address is in its shortest form, and in brackets.
  [[nodiscard]] std::string_view host() const noexcept { return part(host_, host_end_); }
  /// The one that is written, or else the scheme's.
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  /// The host, and the port unless it is the default.
  [[nodiscard]] std::string_view authority() const noexcept { return part(host_, path_); }
  /// The path and the query, as they are sent.
  [[nodiscard]] std::string_view target() const noexcept { return part(path_, text_.size()); }
  /// The path, still escaped.
  [[nodiscard]] std::string_view path() const noexcept;
  /// What follows the "?".
  [[nodiscard]] std::string_view query() const noexcept;

  /// As in "https://example.org:8443".
  [[nodiscard]] std::string origin() const;
  /// All of it but the user and password.
  [[nodiscard]] std::string without_credentials() const;
  /// The form for a log or an error. It also has "?..." in place of a query, which may hold a key.
  [[nodiscard]] std::string redacted() const;
  /// All of it.
  [[nodiscard]] const std::string& text() const noexcept { return text_; }
  /// The same, so that a `Client` takes one.
  operator std::string_view() const noexcept [[clang::lifetimebound]] { return text_; }

  bool operator==(const Url& other) const noexcept { return text_ == other.text_; }

 private:
  Url() = default;

  /// Gives what is wrong with `escaped`, or nothing.
  std::string_view parse(std::string_view escaped);
  [[nodiscard]] std::string_view part(std::size_t from, std::size_t to) const noexcept {
    return std::string_view(text_).substr(from, to - from);
  }

  std::string text_;
  // Offsets in the text.
  std::size_t host_ = 0;
  std::size_t host_end_ = 0;
  std::size_t path_ = 0;
  std::uint16_t port_ = 0;
};

}  // namespace leat::http
