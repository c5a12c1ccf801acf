#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <leat/http/detail/callback.hpp>
#include <leat/io/bytes.hpp>

namespace leat::http {

namespace detail {
class Output;
class Reply;
}  // namespace detail

/// "Not Found" for 404. Empty for a status that has no usual name.
std::string_view reason_phrase(int status) noexcept;

/// Where a streamed response puts its body. One task writes at a time, on the connection's loop.
class BodyWriter {
 public:
  BodyWriter(const BodyWriter&) = delete;
  BodyWriter& operator=(const BodyWriter&) = delete;

  /// Sends `bytes` now, waiting while the client is behind. Fails with `Errc::closed` if the client
  /// has gone or is too slow, and with `Errc::misuse` past the length that was announced.
  /// Cancellation: a prefix may have been sent. Later writes then fail, and the connection ends.
  Task<> write(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]];

 private:
  friend detail::Reply;

  BodyWriter(detail::Output& output, bool chunked, std::optional<std::uint64_t> length) noexcept
      : output_(output), remaining_(length), chunked_(chunked) {}

  /// Fails if the body is not whole.
  void finish();

  detail::Output& output_;
  std::optional<std::uint64_t> remaining_;
  bool chunked_;
  bool mid_write_ = false;
};

/// What a handler returns. The server adds the date and the framing, and leaves the body out where
/// HTTP says so. A body with no Content-Type is sent as UTF-8 plain text.
class Response {
 public:
  /// A function `Task<>(BodyWriter&)`.
  using Producer = detail::Callback<void, BodyWriter>;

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

  /// Fails as the constructor does.
  void set_status(int status);

  /// Adds a header, after any of the same name. Fails with `Errc::malformed` if `name` is not a
  /// token or `value` holds a control character, so that neither can split the response. Fails with
  /// `Errc::misuse` for Connection, Content-Length, Date and Transfer-Encoding.
  void add_header(std::string_view name, std::string_view value);
  /// `add_header`, in place of any of the same name.
  void set_header(std::string_view name, std::string_view value);

  /// Makes this the last response on its connection.
  void close_connection() noexcept { closes_ = true; }

  [[nodiscard]] int status() const noexcept { return status_; }
  /// The value of the first header of that name, in any letter case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  /// Empty if it is streamed.
  [[nodiscard]] const std::string& body() const noexcept { return body_; }

 private:
  friend detail::Reply;

  int status_ = 200;
  bool closes_ = false;
  /// The headers as they will be sent.
  std::string fields_;
  std::string body_;
  Producer producer_;
  std::optional<std::uint64_t> streamed_length_;
};

}  // namespace leat::http
