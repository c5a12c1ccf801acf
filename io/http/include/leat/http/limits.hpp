#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat::http {

/// What one client may cost. Past any of these its connection is closed, or in HTTP/2 the one
/// stream that is at fault.
struct Limits {
  /// The request line and the headers together: 431, or 414 if the line alone is too long.
  std::size_t header_size = std::size_t{32} * 1024;
  /// A request's body: 413.
  std::uint64_t body_size = std::uint64_t{64} * 1024 * 1024;
  /// The wait for the first byte of a request. Nothing is sent.
  Duration idle_time = std::chrono::seconds(60);
  /// From that byte to the end of the headers: 408.
  Duration header_time = std::chrono::seconds(10);
  /// The wait for the client to send each 64 KiB of a body (408), or to take 64 KiB of a response.
  Duration transfer_time = std::chrono::seconds(30);
  /// What `Request::body` may hold for all requests together: 503. Bodies of up to 64 KiB are not
  /// counted, and one that is alone always has room.
  std::uint64_t body_memory = std::uint64_t{256} * 1024 * 1024;

  /// The requests that one HTTP/2 connection may have under way.
  std::size_t max_streams = 128;
  /// The requests that it may abandon in a second, before the connection is closed.
  std::size_t resets_per_second = 1000;
};

}  // namespace leat::http
