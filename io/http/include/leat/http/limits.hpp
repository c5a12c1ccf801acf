#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat::http {

/// What one client may cost a server. Past a limit it gets the status that is named here, and its
/// connection is closed. In HTTP/2 only the stream that is at fault ends, unless that says
/// otherwise. If the process is held up past a time limit, as by SIGSTOP, the clients that went on
/// sending get their time anew.
struct Limits {
  /// The request line and the headers together: 431, or 414 if the line alone is too long. A
  /// chunk's size line, and the trailers, have the same limit. In HTTP/2 it applies once the
  /// headers are decoded, and at four times this size, or 64 KiB if that is more, the connection
  /// ends.
  std::size_t header_size = std::size_t{32} * 1024;
  /// A request's body, with any chunk extensions: 413.
  std::uint64_t body_size = std::uint64_t{64} * 1024 * 1024;
  /// The wait for the first byte of a request. The connection then closes without a response.
  Duration idle_time = std::chrono::seconds(60);
  /// From that byte to the end of the headers: 408.
  Duration header_time = std::chrono::seconds(10);
  /// The wait for the client to send each 64 KiB of a body (408), or to take 64 KiB of a response.
  Duration transfer_time = std::chrono::seconds(30);
  /// What `Request::body` may hold for all requests together: 503. Bodies of up to 64 KiB are not
  /// counted, and one that is alone always has room.
  std::uint64_t body_memory = std::uint64_t{256} * 1024 * 1024;

  /// The requests that one HTTP/2 connection may have under way. A further stream is refused. A
  /// handler that outlives its stream still counts, so resets cannot pile up handlers.
  std::size_t max_streams = 128;
  /// The streams that an HTTP/2 client may reset in a second, or make the server reset. Past that,
  /// the connection ends.
  std::size_t resets_per_second = 1000;
};

}  // namespace leat::http
