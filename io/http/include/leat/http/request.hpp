#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <leat/io/address.hpp>
#include <leat/io/any_stream.hpp>
#include <leat/runtime/task.hpp>

namespace leat::http {

namespace detail {
class BodyReader;
struct Head;
}  // namespace detail

class Router;

/// One header line. The value has no white space at its ends.
struct Header {
  std::string_view name;
  std::string_view value;
};

/// A request whose headers have arrived. It, and the views that it gives, last until its response
/// has been sent. The `const` calls are safe from any thread. The body is read by one task at a
/// time, on the connection's loop.
class Request {
 public:
  Request(const detail::Head& head, detail::BodyReader& body, const AnyStream& stream) noexcept
      : head_(head), body_(body), stream_(stream) {}
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  [[nodiscard]] std::string_view method() const noexcept;
  /// As it was sent, such as "/a%20b?x=1".
  [[nodiscard]] std::string_view target() const noexcept;
  /// Decoded, with "." and ".." resolved and runs of "/" merged. It holds no NUL.
  [[nodiscard]] std::string_view path() const noexcept;
  /// What follows the "?", as it was sent.
  [[nodiscard]] std::string_view query() const noexcept;
  /// The decoded value of the query's first parameter of that name.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  /// The part of the path that matched `{name}` or `{name...}` in the route.
  /// Fails with `Errc::misuse` if the route has no such part.
  [[nodiscard]] std::string_view parameter(std::string_view name) const;

  /// The value of the first header of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  /// All of them, in order.
  [[nodiscard]] std::vector<Header> headers() const;

  /// The size of the body, unless it comes in chunks.
  [[nodiscard]] std::optional<std::uint64_t> content_length() const noexcept;
  /// Empty if the stream has no such address.
  [[nodiscard]] std::optional<Address> peer_address() const;

  /// Gives the next piece of the body, which lasts until the next read. It is empty at the end.
  /// Fails with `Errc::too_large`, `timed_out`, `truncated` or `malformed`. If the handler lets
  /// that escape, the client gets the status that fits.
  /// Cancellation: the piece is either delivered or kept for the next read.
  Task<std::string_view> read_some() [[clang::lifetimebound]];

  /// Gives all of the body that `read_some` has not taken. The request keeps the string, and the
  /// caller may move from it. Fails as `read_some` does.
  /// Cancellation: what has arrived is kept for the next call.
  Task<std::string&> body() [[clang::lifetimebound]];

 private:
  friend Router;

  const detail::Head& head_;
  detail::BodyReader& body_;
  const AnyStream& stream_;
  /// The pattern that matched.
  std::string_view route_;
  std::string gathered_;
};

}  // namespace leat::http
