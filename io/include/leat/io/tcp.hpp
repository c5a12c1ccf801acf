#pragma once

#include <sys/socket.h>

#include <string_view>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/detail/erased_stream.hpp>
#include <leat/io/listener.hpp>

namespace leat {

/// A TCP connection. It has `read`, `receive` and `write` from descriptor_stream.hpp,
/// `shutdown_write`, `send_file` and options from socket.hpp, and `close` from resource.hpp.
/// It belongs to one loop at a time, and may move to another while no operation waits on it.
///
/// How it ends tells the peer whether it has got everything:
///
/// - Destroyed in the ordinary way, it gives the peer all that was written, and then a clean end.
///   A peer that takes less than 64 KiB in 30 s is reset.
/// - Destroyed by an exception or a cancellation, or after a write that stopped part of the way, it
///   resets the peer, once that has the finished writes or 2 s have passed.
/// - After `close` or `shutdown_write` the end is clean, whatever becomes of the task.
///
/// The destructor waits for none of this, but `run` does. The peer's input is discarded meanwhile,
/// since closing a socket with input unread would destroy what is still unsent.
///
/// `TCP_NODELAY` is on. A peer that has been silent for a minute is probed, and if it has vanished,
/// reads and writes fail a minute later. `set_option(SOL_SOCKET, SO_KEEPALIVE, 0)` turns that off.
class TcpStream : public detail::SocketStream {
 public:
  /// One that is closed.
  TcpStream() = default;
  explicit TcpStream(detail::Handle handle) noexcept : SocketStream(std::move(handle)) {}

  /// Connects to "host:port". Where a name has several addresses, the next is tried as soon as one
  /// fails or has been silent for 250 ms, and the first to answer wins. Fails with the
  /// lookup's error or the kernel's. It has no time limit but the kernel's, so use `timeout`.
  /// Cancellation: the attempt is dropped.
  static detail::Fallible<TcpStream> connect(std::string_view host_and_port);
  /// The same, with no lookup.
  static detail::Fallible<TcpStream> connect(const Address& address);

  /// Takes over a connected socket, without changing whether it blocks.
  static TcpStream adopt(int fd);

  /// This end's address. Fails with `Errc::closed` once it is closed.
  [[nodiscard]] Address local_address() const;
  /// The other end's address, which is known even after the connection is gone.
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

/// A listening TCP socket. It has `accept`, `serve` and `shutdown` from listener.hpp.
class TcpListener : public detail::Listener<TcpStream> {
 public:
  /// Listens at once, and needs no loop. Port 0 picks a free port, and "[::]" takes IPv4 too, whose
  /// clients have their plain IPv4 addresses. Fails with the kernel's error, as for a port in use.
  static TcpListener bind(const Address& address, const ListenOptions& options = {});
  /// The same for text that `Address` takes, such as "127.0.0.1:7000".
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

// Nearly every server gives one to a `Reader` or a `Writer`, so the library has compiled these.
extern template class detail::ErasedStreamOf<TcpStream>;
extern template class detail::ErasedStreamOf<TcpStream&>;

}  // namespace leat
