#pragma once

#include <string_view>
#include <utility>

#include <leat/io/listener.hpp>

namespace leat {

/// A connected Unix stream socket. A path that starts with '@' is in the abstract namespace.
///
/// It has `read`, `receive` and `write` from descriptor_stream.hpp, `shutdown_write`, `send_file`
/// and options from socket.hpp, and `close` from resource.hpp. It belongs to one loop at a time,
/// and may move to another while no operation waits on it.
///
/// Unlike a `TcpStream` it cannot be reset, so its peer sees a clean end even after a failure.
class UnixStream : public detail::SocketStream {
 public:
  /// One that is closed.
  UnixStream() = default;
  explicit UnixStream(detail::Handle handle) noexcept : SocketStream(std::move(handle)) {}

  /// Connects, waiting while the listener's backlog is full. Fails with the kernel's error.
  /// Cancellation: the attempt is dropped.
  static detail::Fallible<UnixStream> connect(std::string_view path);

  /// Two sockets that are connected to each other.
  static std::pair<UnixStream, UnixStream> pair();

  /// Takes over a connected socket, without changing whether it blocks.
  static UnixStream adopt(int fd);
};

/// A listening Unix socket. It has `accept`, `serve` and `shutdown` from listener.hpp.
class UnixListener : public detail::Listener<UnixStream> {
 public:
  /// Listens at once, and needs no loop. Closing leaves the file there, and the next `bind`
  /// replaces it. Fails if `path` is a live socket, or any other kind of file.
  static UnixListener bind(std::string_view path);

  /// Takes over a listening socket, without changing whether it blocks.
  static UnixListener adopt(int fd);

 private:
  explicit UnixListener(detail::Handle handle) : Listener(std::move(handle)) {}
};

}  // namespace leat
