#include <chrono>
#include <optional>

#include <leat/io/tcp.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/timeout.hpp>

#include "closer.hpp"
#include "sockets.hpp"

namespace leat {
namespace {

using detail::Handle;

/// How long an address may stay silent before the next is tried beside it.
constexpr auto head_start = std::chrono::milliseconds(250);

Result<Handle> open_tcp(const Address& address, std::string_view call) {
  return detail::open_socket(address.is_v6() ? AF_INET6 : AF_INET, SOCK_STREAM, call,
                             address.to_string());
}

Task<Result<TcpStream>> connect_to(Address address) {
  Result<Handle> socket = open_tcp(address, "connect to");
  if (!socket) co_return socket.failure();
  (*socket)->address = address;
  const Result<> connected =
      co_await detail::connect_socket(**socket, address.native(), address.native_size());
  if (!connected) co_return connected.failure();
  co_return TcpStream(std::move(*socket));
}

Task<Result<TcpStream>> connect_to_any(const std::vector<Address>& addresses) {
  std::optional<TcpStream> winner;
  std::vector<detail::Error> failures(addresses.size());
  Channel<std::size_t> failed(addresses.size(), "an attempt to connect");

  const auto try_one = [&](Scope& scope, std::size_t index) -> Task<> {
    Result<TcpStream> stream = co_await connect_to(addresses[index]);
    if (stream) {
      if (!winner) winner = std::move(*stream);
      scope.cancel();
    } else {
      failures[index] = stream.failure();
      co_await failed.send(index);
    }
  };
  co_await with_scope([&](Scope& scope) -> Task<> {
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      if (index > 0) co_await timeout(head_start, failed.receive());
      scope.spawn(try_one, std::ref(scope), index);
    }
  });
  if (winner) co_return std::move(*winner);
  co_await detail::Checkpoint();
  // That the machine lacks a route for one family says less than what a peer has answered.
  for (const detail::Error& failure : failures) {
    if (failure.code() == std::errc::connection_refused) co_return failure;
  }
  co_return failures.front();
}

Task<Result<TcpStream>> connect_by_name(std::string text) {
  const Result<std::vector<Address>> addresses = co_await attempt(resolve(text));
  if (!addresses) co_return addresses.failure();
  Task<Result<TcpStream>> connecting =
      addresses->size() == 1 ? connect_to(addresses->front()) : connect_to_any(*addresses);
  Result<TcpStream> stream = co_await std::move(connecting);
  if (!stream) co_return detail::Error(stream.error(), "connect to " + text);
  co_return std::move(stream);
}

}  // namespace

detail::Fallible<TcpStream> TcpStream::connect(std::string_view host_and_port) {
  return detail::Fallible(connect_by_name(std::string(host_and_port)));
}

detail::Fallible<TcpStream> TcpStream::connect(const Address& address) {
  return detail::Fallible(connect_to(address));
}

TcpStream TcpStream::adopt(int fd) {
  Handle handle = detail::adopt_socket(fd, AF_INET, SOCK_STREAM);
  sockaddr_in6 peer{};
  socklen_t size = sizeof(peer);
  if (getpeername(fd, reinterpret_cast<sockaddr*>(&peer), &size) == 0) {
    handle->address = detail::unmapped(peer);
    handle->name.reset();
  }
  return TcpStream(std::move(handle));
}

Address TcpStream::local_address() const {
  return detail::local_address_of(descriptor());
}

Address TcpStream::peer_address() const noexcept {
  return descriptor() != nullptr ? descriptor()->address : Address();
}

void TcpStream::abort() noexcept {
  if (!is_open()) return;
  descriptor()->ending = detail::Descriptor::Ending::none;
  detail::reset_on_close(native_handle());
  // This resets it now, even where a request keeps the socket open a while longer.
  sockaddr nowhere{};
  nowhere.sa_family = AF_UNSPEC;
  std::ignore = ::connect(native_handle(), &nowhere, sizeof(nowhere));
  close();
}

TcpListener TcpListener::bind(const Address& address, const ListenOptions& options) {
  Handle handle = *open_tcp(address, "bind to");
  // A server that restarts need not wait for its old connections to time out.
  detail::set_flag(*handle, SOL_SOCKET, SO_REUSEADDR);
  if (options.reuse_port) detail::set_flag(*handle, SOL_SOCKET, SO_REUSEPORT);
  detail::bind_socket(*handle, address, options.v6_only);
  if (listen(handle->fd, options.backlog) != 0) {
    detail::errno_error("listen on", handle->target()).raise();
  }
  return TcpListener(std::move(handle));
}

TcpListener TcpListener::adopt(int fd) {
  Handle handle = detail::adopt_socket(fd, AF_INET, SOCK_STREAM);
  handle->address = detail::local_address_of(handle.get());
  handle->name.reset();
  return TcpListener(std::move(handle));
}

Address TcpListener::address() const noexcept {
  return descriptor() != nullptr ? descriptor()->address : Address();
}

template class detail::ErasedStreamOf<TcpStream>;
template class detail::ErasedStreamOf<TcpStream&>;

}  // namespace leat
