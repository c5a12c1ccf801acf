#include <leat/io/udp.hpp>

#include "sockets.hpp"

namespace leat {
namespace detail {

bool SendDatagram::start() noexcept {
  if (to_) {
    message_.msg_name = const_cast<sockaddr*>(to_->native());
    message_.msg_namelen = to_->native_size();
  }
  message_.msg_iov = &piece_;
  message_.msg_iovlen = 1;
  data = &message_;
  return Request::start();
}

bool ReceiveDatagram::start() noexcept {
  message_.msg_name = &from_;
  message_.msg_namelen = sizeof(from_);
  message_.msg_iov = &piece_;
  message_.msg_iovlen = 1;
  data = &message_;
  return Request::start();
}

Datagram ReceiveDatagram::value() const noexcept {
  return {.size = done,
          .from = Address(reinterpret_cast<const sockaddr&>(from_)),
          .truncated = (message_.msg_flags & MSG_TRUNC) != 0};
}

}  // namespace detail

UdpSocket UdpSocket::bind(const Address& address) {
  detail::Handle handle = *detail::open_socket(address.is_v6() ? AF_INET6 : AF_INET, SOCK_DGRAM,
                                               "bind to", address.to_string());
  detail::bind_socket(*handle, address);
  return UdpSocket(std::move(handle));
}

UdpSocket UdpSocket::adopt(int fd) {
  return UdpSocket(detail::adopt_socket(fd, AF_INET, SOCK_DGRAM));
}

void UdpSocket::connect(const Address& peer) {
  const std::string target = peer.to_string();
  if (::connect(detail::fd_for("connect", descriptor()), peer.native(), peer.native_size()) != 0) {
    detail::errno_error("connect to", target).raise();
  }
}

Address UdpSocket::address() const {
  return detail::local_address_of(descriptor());
}

}  // namespace leat
