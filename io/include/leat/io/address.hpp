#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <leat/runtime/detail/fallible.hpp>

namespace leat {

/// An IPv4 or IPv6 address, and a port.
class Address {
 public:
  /// "0.0.0.0:0".
  Address() noexcept;
  /// From "127.0.0.1:80", "[::1]:80" or "localhost:80", which is 127.0.0.1. Other names need
  /// `resolve`. Fails with `std::errc::invalid_argument`, saying what is wrong.
  explicit Address(std::string_view text);
  /// The same, from a host without brackets and a port.
  Address(std::string_view host, std::uint16_t port);
  /// From a `sockaddr_in` or a `sockaddr_in6`. Any other family gives "0.0.0.0:0".
  explicit Address(const sockaddr& native) noexcept;

  /// The host in digits, without brackets.
  [[nodiscard]] std::string host() const;
  [[nodiscard]] std::uint16_t port() const noexcept;
  [[nodiscard]] bool is_v6() const noexcept { return storage_.sin6_family == AF_INET6; }
  /// The host and the port, in the form that the constructor takes.
  [[nodiscard]] std::string to_string() const;

  /// For system calls, together with `native_size`.
  [[nodiscard]] const sockaddr* native() const noexcept {
    return reinterpret_cast<const sockaddr*>(&storage_);
  }
  [[nodiscard]] socklen_t native_size() const noexcept {
    return is_v6() ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
  }

  bool operator==(const Address& other) const noexcept;

 private:
  sockaddr_in6 storage_{};
};

inline std::string to_string(const Address& address) {
  return address.to_string();
}

/// Gives the addresses of "host:port", at least one, in the order in which to try them.
/// Up to 64 lookups run at once, and more wait. Fails with the error of `getaddrinfo`, and with
/// `Errc::misuse` for a name under `simulate`.
/// Cancellation: stops at once. A lookup cannot be interrupted, so it ends unseen on a thread of
/// its own, which does not hold up the exit either.
detail::Fallible<std::vector<Address>> resolve(std::string_view host_and_port);

}  // namespace leat
