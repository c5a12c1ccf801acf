#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <leat/http/body.hpp>
#include <leat/http/headers.hpp>
#include <leat/http/url.hpp>
#include <leat/io/any_stream.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::http {

namespace detail {
struct ResponseAccess;
struct ResponseExtras;
}  // namespace detail

class Request;

/// "Not Found" for 404. Empty for a status that has no usual name.
std::string_view reason_phrase(int status) noexcept;

/// The category of the errors that `Response::check` throws. A code's value is the status.
const std::error_category& status_category() noexcept;

/// What a handler returns, and what a client gets. The server adds the date and the framing, and
/// leaves the body out where HTTP says so. A body with no Content-Type is sent as UTF-8 plain text.
class Response {
 public:
  /// What writes a streamed body: any function `Task<>(BodyWriter&)`.
  using Producer = Body::Producer;
  /// What is given a connection that has switched protocols: any function `Task<>(AnyStream&)`.
  using Takeover = Callback<void, AnyStream>;

  /// 200, with that body.
  explicit Response(std::string body = {}) noexcept : body_(std::move(body)) {}
  /// Fails with `Errc::misuse` unless `status` is from 200 to 599.
  explicit Response(int status, std::string body = {});

  /// A response whose body is its status in words, and then `detail` if there is one.
  static Response error(int status, std::string_view detail = {});

  /// 200, with a body that `producer` writes after the handler has returned. So it must own what it
  /// captures, apart from the request, whose body it may read as it writes. Without a `length` the
  /// body is sent in chunks. For HEAD the producer is not called.
  ///
  /// If the producer fails, that is logged, and the client sees a body that was cut short.
  /// Cancellation: the producer is cancelled if the client leaves. In HTTP/1 with a `length`, that
  /// may show only at its next write.
  static Response stream(Producer producer, std::optional<std::uint64_t> length = {});

  /// 101, after which `takeover` has the connection, beginning with the first byte that followed
  /// the request. The server's `Limits` no longer apply, and the connection ends when `takeover`
  /// returns. The response is 426 instead unless `request` is of HTTP/1.1, asks to upgrade to
  /// `protocol`, and has no body.
  static Response upgrade(const Request& request, std::string_view protocol, Takeover takeover);

  /// Such as 200.
  [[nodiscard]] int status() const noexcept { return status_; }
  /// Fails as the constructor does.
  void set_status(int status);

  /// Throws if the status is 400 or over. For a 429 or 503 to an idempotent request (GET, HEAD,
  /// PUT, DELETE, OPTIONS or TRACE) it throws `Overloaded`, with `retry_after` as the delay. For
  /// any other it throws a `std::system_error` of `status_category`. The message names the URL,
  /// without its credentials or its query.
  void check() const;
  /// What Retry-After asks for, up to an hour.
  [[nodiscard]] std::optional<Duration> retry_after() const;
  /// Where a client got it, after any redirects. Fails with `Errc::misuse` for any other response.
  [[nodiscard]] const Url& url() const;

  /// The value of the first header of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept {
    return headers_.get(name);
  }
  /// All of them, in order.
  [[nodiscard]] const Headers& headers() const noexcept { return headers_; }
  /// The headers that followed the body, once all of that has been read.
  [[nodiscard]] const Headers& trailers() const noexcept;

  /// `Headers::add`. It also fails, with `Errc::misuse`, for the headers that the server sets:
  /// Connection, Content-Length, Date and Transfer-Encoding.
  void add_header(std::string_view name, std::string_view value);
  /// `add_header`, in place of any of the same name.
  void set_header(std::string_view name, std::string_view value);
  /// Removes all of that name.
  void remove_header(std::string_view name) { headers_.remove(name); }

  /// Makes this the last response on its connection. In HTTP/2, the requests that are under way
  /// beside it are still answered.
  void close_connection() noexcept { closes_ = true; }

  /// The whole body, or nothing if it is streamed.
  [[nodiscard]] const std::string& body() const noexcept { return body_.bytes(); }
  /// The body in either form.
  [[nodiscard]] const Body& content() const noexcept { return body_; }
  /// Gives the body, and leaves an empty one.
  [[nodiscard]] Body take_body() noexcept { return std::exchange(body_, {}); }
  /// Replaces the body.
  void set_body(Body body) noexcept { body_ = std::move(body); }

  /// For a response from `Client::stream`: gives the next piece of the body, which lasts until the
  /// next read. It is empty at the end. Fails with `Errc::timed_out`, `truncated` or `malformed`.
  /// Cancellation: the piece is either delivered or kept for the next read.
  Task<std::string_view> read_some() [[clang::lifetimebound]];

  /// Gathers what is left of a streamed body, which `body` then gives too. The caller may move from
  /// the string. Fails with `Errc::too_large` past `limit`.
  /// Cancellation, and failure: what was gathered is lost, and later reads fail.
  Task<std::string&> read_body(std::uint64_t limit = std::uint64_t{64} << 20)
      [[clang::lifetimebound]];

 private:
  friend detail::ResponseAccess;

  int status_ = 200;
  bool closes_ = false;
  Headers headers_;
  Body body_;
  /// What a handler's usual response has no need of.
  std::shared_ptr<const detail::ResponseExtras> extras_;
};

}  // namespace leat::http
