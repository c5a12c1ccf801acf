#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace leat::detail {

/// What the kernel knows of a stream socket's output.
struct SendQueue {
  /// The bytes that the peer has yet to take. TCP counts the end of the stream as one, and has none
  /// once the connection is gone.
  std::size_t size = 0;
  /// Grows as the peer takes bytes. Only the difference between two of these means anything.
  std::int64_t taken = 0;
};

/// Empty unless `fd` is a socket.
std::optional<SendQueue> send_queue_of(int fd) noexcept;

}  // namespace leat::detail
