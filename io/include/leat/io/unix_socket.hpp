#pragma once

#include <string_view>
#include <utility>

#include <leat/io/listener.hpp>

namespace leat {

/// A connected Unix stream socket. A path that starts with '@' is in the abstract namespace.
///
/// Its other calls have their contracts in detail/descriptor_stream.hpp (`read`, `receive`,
/// `write`), detail/socket.hpp (`shutdown_write`, `cut_off`, `send_file`, options) and
/// detail/handle.hpp (`close`, `is_open`, `native_handle`).
class UnixStream : public detail::SocketStream {
 public:
  /// One that is closed.
  UnixStream() = default;
  explicit UnixStream(detail::Handle handle) noexcept : SocketStream(std::move(handle)) {}

  /// Waits while the listener's backlog is full. Cancellation: the attempt is dropped.
  static detail::Fallible<UnixStream> connect(std::string_view path);

  /// Two sockets that are connected to each other.
  static std::pair<UnixStream, UnixStream> pair();

  /// Takes over a connected socket, without changing whether it blocks.
  static UnixStream adopt(int fd);
};

/// A listening Unix socket. `accept`, `serve` and `shutdown` have their contracts in listener.hpp.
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
