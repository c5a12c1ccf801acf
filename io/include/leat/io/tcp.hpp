#pragma once

#include <sys/socket.h>

#include <string_view>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/listener.hpp>

namespace leat {

/// A TCP connection, with `TCP_NODELAY` and keep-alive probes on.
///
/// Destroying it gives the peer all that was written and then a clean end, for as long as the peer
/// takes 64 KiB in 30 s. If a failure or a cancellation destroys it, or a write has stopped part of
/// the way, the peer is reset instead, once it has the finished writes or 2 s have passed. `close`
/// and `shutdown_write` declare the stream whole. The destructor waits for none of this, but `run`
/// does.
///
/// Its other calls have their contracts in detail/descriptor_stream.hpp (`read`, `receive`,
/// `write`), detail/socket.hpp (`shutdown_write`, `cut_off`, `send_file`, options) and
/// detail/handle.hpp (`close`, `is_open`, `native_handle`).
class TcpStream : public detail::SocketStream {
 public:
  /// One that is closed.
  TcpStream() = default;
  explicit TcpStream(detail::Handle handle) noexcept : SocketStream(std::move(handle)) {}

  /// Connects to "host:port". Where a name has several addresses, the next is tried as soon as one
  /// fails or has been silent for 250 ms, and the first to answer wins.
  /// Cancellation: the attempt is dropped.
  static detail::Fallible<TcpStream> connect(std::string_view host_and_port);
  static detail::Fallible<TcpStream> connect(const Address& address);

  /// Takes over a connected socket, without changing whether it blocks.
  static TcpStream adopt(int fd);

  /// Fails with `Errc::closed` once it is closed.
  [[nodiscard]] Address local_address() const;
  /// Known even after the connection is gone.
  [[nodiscard]] Address peer_address() const noexcept;

  /// Closes with a reset. Bytes that have not been sent yet are dropped.
  void abort() noexcept;
};

struct ListenOptions {
  /// How many connections may wait to be accepted. The kernel caps it at `net.core.somaxconn`.
  int backlog = 65'535;
  /// `SO_REUSEPORT`: several listeners share the port, and the kernel spreads clients over them.
  bool reuse_port = false;
  /// Makes "[::]" take only IPv6, so that another listener can have "0.0.0.0" on the same port.
  bool v6_only = false;
};

/// A listening TCP socket. `accept`, `serve` and `shutdown` have their contracts in listener.hpp.
class TcpListener : public detail::Listener<TcpStream> {
 public:
  /// Listens at once, and needs no loop. Port 0 picks a free port, and "[::]" takes IPv4 too.
  static TcpListener bind(const Address& address, const ListenOptions& options = {});
  static TcpListener bind(std::string_view address, const ListenOptions& options = {}) {
    return bind(Address(address), options);
  }

  /// Takes over a listening socket, without changing whether it blocks.
  static TcpListener adopt(int fd);

  /// What it is bound to, with the port that was picked. Known even after it is closed.
  [[nodiscard]] Address address() const noexcept;

 private:
  explicit TcpListener(detail::Handle handle) : Listener(std::move(handle)) {}
};

}  // namespace leat
