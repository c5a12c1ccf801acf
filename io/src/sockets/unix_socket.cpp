#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include <fmt/format.h>

#include <leat/io/unix_socket.hpp>

#include "sockets.hpp"

namespace leat {
namespace {

using detail::Handle;

/// A new socket, and the address of the path that it is for.
struct Endpoint {
  Handle socket;
  sockaddr_un address{};
  socklen_t size = 0;

  [[nodiscard]] const sockaddr* native() const noexcept {
    return reinterpret_cast<const sockaddr*>(&address);
  }
};

Result<Endpoint> open_endpoint(std::string_view call, std::string_view path) {
  constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty() || path.size() > longest || path.find('\0') != std::string_view::npos) {
    return detail::Error(detail::system_code(path.size() > longest ? ENAMETOOLONG : EINVAL),
                         fmt::format("{} {:?} (a socket's path has 1 to {} bytes, and no NUL)",
                                     call, path, longest));
  }
  Result<Handle> socket = detail::open_socket(AF_UNIX, SOCK_STREAM, call, path);
  if (!socket) return socket.failure();

  Endpoint endpoint{.socket = std::move(*socket)};
  endpoint.socket->set_name(path);
  endpoint.address.sun_family = AF_UNIX;
  path.copy(endpoint.address.sun_path, path.size());
  if (path.starts_with('@')) endpoint.address.sun_path[0] = '\0';
  endpoint.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  return endpoint;
}

/// Removes the file of a socket that nobody has open any more.
void remove_if_stale(const Endpoint& endpoint) {
  const char* const path = endpoint.address.sun_path;
  struct stat status{};
  if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode)) return;
  // A live listener turns a datagram socket away with EPROTOTYPE, and never hears of it.
  const Handle probe = *detail::open_socket(AF_UNIX, SOCK_DGRAM, "bind to", path);
  if (connect(probe->fd, endpoint.native(), endpoint.size) != 0 && errno == ECONNREFUSED) {
    unlink(path);
  }
}

Task<Result<UnixStream>> connect_to(std::string path) {
  Result<Endpoint> endpoint = open_endpoint("connect to", path);
  if (!endpoint) co_return endpoint.failure();
  const Result<> connected =
      co_await detail::connect_socket(*endpoint->socket, endpoint->native(), endpoint->size);
  if (!connected) co_return connected.failure();
  co_return UnixStream(std::move(endpoint->socket));
}

}  // namespace

detail::Fallible<UnixStream> UnixStream::connect(std::string_view path) {
  return detail::Fallible(connect_to(std::string(path)));
}

std::pair<UnixStream, UnixStream> UnixStream::pair() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    detail::errno_error("make", "a socket pair").raise();
  }
  auto [first, second] = detail::wrap_both(fds[0], fds[1], "a socket pair");
  return {UnixStream(std::move(first)), UnixStream(std::move(second))};
}

UnixStream UnixStream::adopt(int fd) {
  return UnixStream(detail::adopt_socket(fd, AF_UNIX, SOCK_STREAM));
}

UnixListener UnixListener::bind(std::string_view path) {
  Endpoint endpoint = *open_endpoint("bind to", path);
  remove_if_stale(endpoint);
  const int fd = endpoint.socket->fd;
  if (::bind(fd, endpoint.native(), endpoint.size) != 0 || listen(fd, SOMAXCONN) != 0) {
    detail::errno_error("bind to", path).raise();
  }
  return UnixListener(std::move(endpoint.socket));
}

UnixListener UnixListener::adopt(int fd) {
  return UnixListener(detail::adopt_socket(fd, AF_UNIX, SOCK_STREAM));
}

}  // namespace leat
