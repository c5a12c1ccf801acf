#pragma once

#include <sys/socket.h>

#include <string_view>
#include <utility>

#include <leat/io/address.hpp>
#include <leat/io/listener.hpp>

namespace leat {

/// A TCP connection, with `TCP_NODELAY` on. Reading and writing are in `detail::DescriptorStream`.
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
};

/// A listening TCP socket. `accept`, `serve` and `shutdown` are in `detail::Listener`.
class TcpListener : public detail::Listener<TcpStream> {
 public:
  /// Listens at once, and needs no loop. Port 0 picks a free port, and "[::]" takes IPv4 too.
  static TcpListener bind(const Address& address, const ListenOptions& options = {});
  static TcpListener bind(std::string_view address, const ListenOptions& options = {}) {
    return bind(Address(address), options);
  }

  /// Takes over a listening socket, without changing whether it blocks.
  static TcpListener adopt(int fd);

  [[nodiscard]] Address address() const noexcept;

 private:
  explicit TcpListener(detail::Handle handle) : Listener(std::move(handle)) {}
};

}  // namespace leat
