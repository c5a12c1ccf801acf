#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <leat/http/callback.hpp>
#include <leat/http/headers.hpp>
#include <leat/io/bytes.hpp>

namespace leat::http {

/// Where a streamed body goes. One task writes at a time, on the connection's loop. A middleware
/// that changes such a body derives a writer of its own, which passes the bytes on.
class BodyWriter {
 public:
  BodyWriter(const BodyWriter&) = delete;
  BodyWriter& operator=(const BodyWriter&) = delete;

  /// Sends `bytes`, waiting while the peer is behind. There is nothing to flush: small writes that
  /// follow one another leave together, as soon as the task waits for anything. Fails with
  /// `Errc::closed` if the peer has gone or is too slow, and with `Errc::misuse` past the length
  /// that was announced.
  /// Cancellation: a prefix may have been sent. Later writes then fail, and the connection ends.
  virtual Task<> write(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]] = 0;

  /// Adds a header that follows the body. HTTP/1 has a place for one only in a chunked body, and
  /// drops it otherwise. Fails as `Headers::add` does.
  virtual void add_trailer(std::string_view name, std::string_view value) = 0;

 protected:
  BodyWriter() = default;
  ~BodyWriter() = default;
};

namespace detail {

struct ResponseAccess;

/// A body that is still arriving.
class BodySource {
 public:
  virtual ~BodySource() = default;
  /// The next piece, which lasts until the next read. Empty at the end.
  virtual Task<std::string_view> read_some() = 0;
  /// Empty until then.
  [[nodiscard]] virtual const Headers& trailers() const noexcept = 0;
};

}  // namespace detail

/// What a request or a response carries: bytes that are at hand, or a stream of them. Copies of a
/// streamed body share its producer.
class Body {
 public:
  /// What writes a streamed body: any function `Task<>(BodyWriter&)`. The body ends when it
  /// returns.
  using Producer = Callback<void, BodyWriter>;

  /// An empty one.
  Body() = default;
  /// Takes over `bytes`.
  Body(std::string bytes) noexcept : bytes_(std::move(bytes)) {}
  /// Copies `bytes`.
  Body(std::string_view bytes) : bytes_(bytes) {}
  /// Copies `text`.
  Body(const char* text) : bytes_(text) {}

  /// One that `producer` writes as it is sent. Without a `length` it is sent in chunks.
  static Body stream(Producer producer, std::optional<std::uint64_t> length = {});

  /// Whether it has a producer, or is still arriving from a server.
  [[nodiscard]] bool is_streamed() const noexcept { return stream_ != nullptr; }
  /// All of it, or nothing if it is streamed.
  [[nodiscard]] const std::string& bytes() const noexcept { return bytes_; }
  /// Its size, if that is known.
  [[nodiscard]] std::optional<std::uint64_t> length() const noexcept {
    return stream_ ? stream_->length : bytes_.size();
  }

  /// Writes all of it, and its trailers. Cancellation: a part may have been written.
  Task<> write_to(BodyWriter& out [[clang::lifetimebound]]) const [[clang::lifetimebound]];

 private:
  friend class Response;
  friend detail::ResponseAccess;

  /// It has a producer or a source.
  struct Stream {
    Producer producer;
    std::shared_ptr<detail::BodySource> source;
    std::optional<std::uint64_t> length;
  };

  Body(std::shared_ptr<detail::BodySource> source, std::optional<std::uint64_t> length);

  std::string bytes_;
  std::shared_ptr<const Stream> stream_;
};

}  // namespace leat::http
