#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <leat/http/headers.hpp>
#include <leat/io/address.hpp>
#include <leat/runtime/task.hpp>

namespace leat::http {

namespace detail {
class Exchange;
}  // namespace detail

/// How a request ended.
struct Outcome {
  /// Zero if the client left, or the server stopped, before there was a response.
  int status = 0;
  /// How many bytes of the response's body were given to the connection.
  std::uint64_t body_size = 0;
  /// Whether that was all of it.
  bool whole = false;
};

/// A request whose headers have arrived. It, and the views that it gives, last until its response
/// has been sent. The `const` calls are safe from any thread.
///
/// The body is read by one task at a time, on the connection's loop. A client that expects
/// "100 Continue" gets that at the first read. What is left unread is discarded after the response
/// or, if it is more than 256 KiB, ends an HTTP/1 connection.
class Request {
 public:
  /// One for a test to give to a handler, as in `Request("GET", "/users/7?full=1")`.
  /// Fails with `Errc::malformed` for a method or a target that a server would refuse.
  Request(std::string_view method, std::string_view target, Headers headers = {},
          std::string body = {});
  explicit Request(detail::Exchange& exchange) noexcept;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request();

  /// As it was sent, such as "GET".
  [[nodiscard]] std::string_view method() const noexcept;
  /// "HTTP/1.0", "HTTP/1.1" or "HTTP/2".
  [[nodiscard]] std::string_view version() const noexcept;
  /// As it was sent, such as "/a%20b?x=1".
  [[nodiscard]] std::string_view target() const noexcept;
  /// Decoded, with "." and ".." resolved and runs of "/" merged. It holds no NUL. A slash inside a
  /// segment stays "%2F", and a "%" stays "%25" where "2F" or "25" follows it.
  [[nodiscard]] std::string_view path() const noexcept;
  /// What follows the "?", as it was sent.
  [[nodiscard]] std::string_view query() const noexcept;
  /// The decoded value of the query's first parameter of that name.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;

  /// The pattern of the route that matched, such as "/users/{id}". Empty if none did.
  [[nodiscard]] std::string_view route() const noexcept;
  /// The part of the path that matched `{name}` or `{name...}` in the route, wholly decoded.
  /// Fails with `Errc::misuse` if the route has no such part.
  [[nodiscard]] std::string_view parameter(std::string_view name) const;

  /// The value of the first header of that name, in any letter case. Host is the host of the
  /// target, if that is a whole URL, and in HTTP/2 it is the ":authority". The Cookie headers of an
  /// HTTP/2 request are joined into one.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  /// All of them, in order.
  [[nodiscard]] std::vector<Header> headers() const;
  /// The headers that followed the body, once all of that has been read.
  [[nodiscard]] const Headers& trailers() const noexcept;

  /// The size of the body, unless it comes in chunks.
  [[nodiscard]] std::optional<std::uint64_t> content_length() const noexcept;
  /// The client's address. Empty if the stream has none, as a Unix socket does not.
  [[nodiscard]] std::optional<Address> peer_address() const;

  /// Gives the next piece of the body, which lasts until the next read. It is empty at the end.
  /// Fails with `Errc::too_large`, `timed_out`, `truncated` or `malformed`. If the handler lets
  /// that escape, the client gets the status that fits.
  /// Cancellation: the piece is either delivered or kept for the next read.
  Task<std::string_view> read_some() [[clang::lifetimebound]];

  /// Gives all of the body that `read_some` has not taken. The request keeps the string, and the
  /// caller may move from it. Fails as `read_some` does, and with `Errc::overloaded` past
  /// `Limits::body_memory`. Cancellation: what has arrived is kept for the next call.
  Task<std::string&> body() [[clang::lifetimebound]];

  /// Whether the client is known to have left. A handler of GET or HEAD is cancelled then, and any
  /// other can still read a body that had arrived. The server begins to look once a handler has
  /// waited for 10 ms. A client that has only closed its sending side has not left.
  [[nodiscard]] bool disconnected() const noexcept;
  /// Waits until that is so. Cancellation: stops the wait.
  Task<> wait_for_disconnect() const [[clang::lifetimebound]];
  /// Waits until the server has begun to stop, so that a response which would never end can do so
  /// in good order. Cancellation: stops the wait.
  Task<> wait_for_shutdown() const [[clang::lifetimebound]];

  /// For middleware: the exception that `next` has turned into a response, or null. The server logs
  /// it if the status is 500 or over in the end.
  [[nodiscard]] std::exception_ptr failure() const noexcept;
  /// Has the server call `observer`, on the connection's loop, when the response has been sent or
  /// never will be. It is not called for a request that a test has made.
  void on_end(std::function<void(const Outcome&)> observer);

 private:
  friend detail::Exchange;

  /// Set in one that a test has made.
  std::unique_ptr<detail::Exchange> owned_;
  detail::Exchange& exchange_;
};

}  // namespace leat::http
