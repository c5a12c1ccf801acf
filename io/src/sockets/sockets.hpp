#pragma once

// What TCP, UDP and Unix sockets share.

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <leat/io/detail/operations.hpp>

#include "descriptor.hpp"

namespace leat::detail {

/// A new socket that does not block. `call` and `target` are for the error.
Result<Handle> open_socket(int family, int type, std::string_view call, std::string_view target);

/// Connects a new socket, whose `target()` names the peer.
Task<Result<>> connect_socket(Descriptor& socket, const sockaddr* peer, socklen_t size);

/// Wraps `fd`, and fails unless it is a socket of that family and type. `AF_INET` covers IPv6 too.
Handle adopt_socket(int fd, int family, int type);

/// Wraps what `listener` has accepted.
void adopt_connection(const Descriptor& listener, int fd, Accepted& accepted);

void set_flag(const Descriptor& socket, int level, int name, bool on = true) noexcept;

/// Binds a new IP socket, and records the address that it got.
void bind_socket(Descriptor& socket, const Address& address, bool v6_only);

Address local_address_of(const Descriptor* socket);

/// An address from the kernel, which on an IPv6 socket writes an IPv4 host as "::ffff:127.0.0.1".
Address unmapped(const sockaddr_in6& native) noexcept;

struct HostAndPort {
  std::string host;
  std::uint16_t port = 0;
};

Result<HostAndPort> split_host_and_port(std::string_view text);

/// Empty unless `host` is in digits.
std::optional<Address> numeric_address(const std::string& host, std::uint16_t port);

}  // namespace leat::detail
