#include "sockets.hpp"

#include <netinet/tcp.h>

#include <cerrno>

#include <fmt/format.h>

#include <leat/io/detail/polling.hpp>
#include <leat/io/socket.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/sleep.hpp>

namespace leat::detail {
namespace {

/// -1 if it cannot be read.
int socket_option(int fd, int name) noexcept {
  int value = -1;
  socklen_t size = sizeof(value);
  getsockopt(fd, SOL_SOCKET, name, &value, &size);
  return value;
}

void set_number(const Descriptor& socket, int level, int name, int value) noexcept {
  setsockopt(socket.fd, level, name, &value, sizeof(value));
}

/// A listener passes these on to what it accepts.
void set_tcp_defaults(const Descriptor& socket) noexcept {
  set_flag(socket, IPPROTO_TCP, TCP_NODELAY);
  // Whoever has turned probes on, before leat adopted the socket, has chosen their times too.
  if (socket_option(socket.fd, SO_KEEPALIVE) == 1) return;
  // A peer that has vanished is noticed after two minutes, and not the system's two hours.
  set_number(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_number(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_number(socket, IPPROTO_TCP, TCP_KEEPCNT, 6);
  set_flag(socket, SOL_SOCKET, SO_KEEPALIVE);
}

}  // namespace

Result<Handle> open_socket(int family, int type, std::string_view call, std::string_view target) {
  const int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return errno_error(call, target);
  const bool tcp = family != AF_UNIX && type == SOCK_STREAM;
  Handle handle = make_handle(tcp ? Descriptor::Kind::tcp : Descriptor::Kind::socket, fd);
  if (tcp) set_tcp_defaults(*handle);
  return handle;
}

Task<Result<>> connect_socket(Descriptor& socket, const sockaddr* peer, socklen_t size) {
  if (peer->sa_family != AF_UNIX) {
    const Bytes address = std::span(reinterpret_cast<const char*>(peer), size);
    co_return co_await attempt(Perform(&socket, Action::connect, address));
  }
  // A Unix socket connects at once, or says that the backlog is full. No event tells when that has
  // room, so there is nothing that a driver could wait for.
  co_await Checkpoint();
  PollingPauses pauses;
  while (connect(socket.fd, peer, size) != 0) {
    const int error = errno;
    if (error != EAGAIN) co_return Error(system_code(error), "connect to " + socket.target());
    co_await sleep(pauses.next());
  }
  co_return {};
}

Handle adopt_socket(int fd, int family, int type) {
  const std::string name = fmt::format("descriptor {}", fd);
  const int domain = socket_option(fd, SO_DOMAIN);
  if (domain < 0) errno_error("adopt", name).raise();
  if ((domain == AF_INET6 ? AF_INET : domain) != family || socket_option(fd, SO_TYPE) != type) {
    fail(Errc::misuse, fmt::format("adopt {} (it is another kind of socket)", name));
  }
  Handle handle = wrap(fd, Ownership::owned, name);
  if (handle->kind == Descriptor::Kind::tcp) set_tcp_defaults(*handle);
  return handle;
}

void adopt_connection(const Descriptor& listener, int fd, Accepted& accepted) {
  accepted.connection = make_handle(listener.kind, fd);
  accepted.connection->file()->count_as_accepted();
  if (accepted.peer.sin6_family == AF_UNIX) {
    accepted.connection->set_name("a client of " + listener.target());
  } else {
    accepted.connection->address = unmapped(accepted.peer);
  }
}

void set_flag(const Descriptor& socket, int level, int name, bool on) noexcept {
  set_number(socket, level, name, on ? 1 : 0);
}

void bind_socket(Descriptor& socket, const Address& address, bool v6_only) {
  // The default depends on the machine.
  if (address.is_v6()) set_flag(socket, IPPROTO_IPV6, IPV6_V6ONLY, v6_only);
  const std::string target = address.to_string();
  if (bind(socket.fd, address.native(), address.native_size()) != 0) {
    errno_error("bind to", target).raise();
  }
  socket.address = local_address_of(&socket);
}

Address local_address_of(const Descriptor* socket) {
  sockaddr_in6 address{};
  socklen_t size = sizeof(address);
  auto* native = reinterpret_cast<sockaddr*>(&address);
  if (getsockname(fd_for("local address", socket), native, &size) != 0) {
    errno_error("local address of", socket->target()).raise();
  }
  return unmapped(address);
}

Address unmapped(const sockaddr_in6& native) noexcept {
  if (native.sin6_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&native.sin6_addr)) {
    return Address(reinterpret_cast<const sockaddr&>(native));
  }
  sockaddr_in v4{};
  v4.sin_family = AF_INET;
  v4.sin_port = native.sin6_port;
  v4.sin_addr.s_addr = native.sin6_addr.s6_addr32[3];
  return Address(reinterpret_cast<const sockaddr&>(v4));
}

SocketStream::SocketStream(Handle handle) noexcept : Socket(std::move(handle)) {
  if (is_open()) descriptor()->ending = Descriptor::Ending::undeclared;
}

void set_socket_option(const Descriptor* socket, int level, int name, const void* value,
                       std::size_t size) {
  const int fd = fd_for("set_option", socket);
  if (setsockopt(fd, level, name, value, static_cast<socklen_t>(size)) != 0) {
    errno_error("set an option of", socket->target()).raise();
  }
}

void get_socket_option(const Descriptor* socket, int level, int name, void* value,
                       std::size_t size) {
  auto length = static_cast<socklen_t>(size);
  if (getsockopt(fd_for("option", socket), level, name, value, &length) != 0) {
    errno_error("get an option of", socket->target()).raise();
  }
}

bool SocketStream::cut_off() const noexcept {
  return is_open() && descriptor()->input_is_cut_off();
}

void SocketStream::shutdown_write() noexcept {
  if (!is_open()) return;
  descriptor()->declare(Descriptor::Ending::whole);
  if (descriptor()->ending == Descriptor::Ending::part &&
      descriptor()->kind == Descriptor::Kind::tcp) {
    // A `Writer` has left a gap, so the peer must not get a clean end.
    close();
  } else {
    ::shutdown(native_handle(), SHUT_WR);
  }
}

}  // namespace leat::detail
