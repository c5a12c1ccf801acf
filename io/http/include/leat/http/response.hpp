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
  using Producer = Body::Producer;
  /// A function `Task<>(AnyStream&)`.
  using Takeover = detail::Callback<void, AnyStream>;

  /// 200, with that body.
  explicit Response(std::string body = {}) noexcept : body_(std::move(body)) {}
  /// Fails with `Errc::misuse` unless `status` is from 200 to 599.
  explicit Response(int status, std::string body = {});

  /// A response whose body is its status in words, and then `detail` if there is one.
  static Response error(int status, std::string_view detail = {});

  /// 200, with a body that `producer` writes after the handler has returned. It may still read the
  /// request. Without a `length` the body is sent in chunks. If the producer fails, that is logged,
  /// and the connection ends in the middle of the body. For HEAD it is not called.
  static Response stream(Producer producer, std::optional<std::uint64_t> length = {});

  /// 101, after which `takeover` has the connection, beginning with the first byte that followed
  /// the request. It is 426 instead unless `request` asks to upgrade to `protocol`, and has no
  /// body.
  static Response upgrade(const Request& request, std::string_view protocol, Takeover takeover);

  [[nodiscard]] int status() const noexcept { return status_; }
  /// Fails as the constructor does.
  void set_status(int status);

  /// Does nothing below 400. For a 429 or 503 to an idempotent request it throws `Overloaded`, with
  /// `retry_after`. For any other it throws a `std::system_error` of `status_category`.
  void check() const;
  /// What Retry-After asks for, up to an hour.
  [[nodiscard]] std::optional<Duration> retry_after() const;
  /// Where a client got it, after any redirects. Fails with `Errc::misuse` for any other response.
  [[nodiscard]] const Url& url() const;

  /// The value of the first header of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept {
    return headers_.get(name);
  }
  [[nodiscard]] const Headers& headers() const noexcept { return headers_; }
  /// The headers that followed the body, once all of that has been read.
  [[nodiscard]] const Headers& trailers() const noexcept;

  /// These are as in `Headers`. Adding or setting Connection, Content-Length, Date or
  /// Transfer-Encoding fails with `Errc::misuse`.
  void add_header(std::string_view name, std::string_view value);
  void set_header(std::string_view name, std::string_view value);
  void remove_header(std::string_view name) { headers_.remove(name); }

  /// Makes this the last response on its connection.
  void close_connection() noexcept { closes_ = true; }

  /// Empty if it is streamed.
  [[nodiscard]] const std::string& body() const noexcept { return body_.bytes(); }
  /// The body in either form.
  [[nodiscard]] const Body& content() const noexcept { return body_; }
  [[nodiscard]] Body take_body() noexcept { return std::exchange(body_, {}); }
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
