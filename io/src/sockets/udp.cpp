#include <cstring>

#include <leat/io/udp.hpp>

#include "sockets.hpp"

namespace leat {
namespace detail {
namespace {

template <class T>
T copy_from(const void* bytes) noexcept {
  T value{};
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

template <class Info>
void put_control(msghdr& message, int level, int type, const Info& info) noexcept {
  message.msg_controllen = CMSG_SPACE(sizeof(info));
  auto* const header = static_cast<cmsghdr*>(message.msg_control);
  header->cmsg_level = level;
  header->cmsg_type = type;
  header->cmsg_len = CMSG_LEN(sizeof(info));
  std::memcpy(CMSG_DATA(header), &info, sizeof(info));
}

void choose_source(msghdr& message, const Address& source) noexcept {
  if (source.is_v6()) {
    in6_pktinfo info{};
    info.ipi6_addr = copy_from<sockaddr_in6>(source.native()).sin6_addr;
    // A group's address cannot be a source, so the kernel chooses.
    if (!IN6_IS_ADDR_MULTICAST(&info.ipi6_addr)) put_control(message, SOL_IPV6, IPV6_PKTINFO, info);
  } else {
    in_pktinfo info{};
    info.ipi_spec_dst = copy_from<sockaddr_in>(source.native()).sin_addr;
    put_control(message, SOL_IP, IP_PKTINFO, info);
  }
}

/// An IPv4 datagram on an IPv6 socket has both kinds of message. The one for IPv4 is the better,
/// since for a broadcast it names an address of this machine.
Address destination_of(msghdr message) noexcept {
  sockaddr_in6 v6{};
  for (cmsghdr* each = CMSG_FIRSTHDR(&message); each != nullptr;
       each = CMSG_NXTHDR(&message, each)) {
    const auto holds = [&](int level, int type, std::size_t size) {
      return each->cmsg_level == level && each->cmsg_type == type &&
             each->cmsg_len == CMSG_LEN(size);
    };
    if (holds(SOL_IP, IP_PKTINFO, sizeof(in_pktinfo))) {
      sockaddr_in v4{};
      v4.sin_family = AF_INET;
      v4.sin_addr = copy_from<in_pktinfo>(CMSG_DATA(each)).ipi_spec_dst;
      return Address(reinterpret_cast<const sockaddr&>(v4));
    }
    if (holds(SOL_IPV6, IPV6_PKTINFO, sizeof(in6_pktinfo))) {
      v6.sin6_family = AF_INET6;
      v6.sin6_addr = copy_from<in6_pktinfo>(CMSG_DATA(each)).ipi6_addr;
    }
  }
  return unmapped(v6);
}

}  // namespace

bool SendDatagram::start() noexcept {
  if (to_) {
    message_.msg_name = const_cast<sockaddr*>(to_->native());
    message_.msg_namelen = to_->native_size();
  }
  if (from_) {
    message_.msg_control = &control_;
    choose_source(message_, *from_);
  }
  message_.msg_iov = &piece_;
  message_.msg_iovlen = 1;
  data = &message_;
  return Request::start();
}

bool ReceiveDatagram::start() noexcept {
  message_.msg_name = &from_;
  message_.msg_namelen = sizeof(from_);
  message_.msg_control = &control_;
  message_.msg_controllen = sizeof(control_);
  message_.msg_iov = &piece_;
  message_.msg_iovlen = 1;
  data = &message_;
  return Request::start();
}

Datagram ReceiveDatagram::value() const noexcept {
  return {.size = done,
          .from = unmapped(from_),
          .truncated = (message_.msg_flags & MSG_TRUNC) != 0,
          .to = destination_of(message_)};
}

}  // namespace detail

UdpSocket::UdpSocket(detail::Handle handle) noexcept : Socket(std::move(handle)) {
  // An IPv4 socket refuses the second, which does no harm.
  detail::set_flag(*descriptor(), SOL_IP, IP_PKTINFO);
  detail::set_flag(*descriptor(), SOL_IPV6, IPV6_RECVPKTINFO);
}

UdpSocket UdpSocket::bind(const Address& address, const UdpOptions& options) {
  detail::Handle handle = *detail::open_socket(address.is_v6() ? AF_INET6 : AF_INET, SOCK_DGRAM,
                                               "bind to", address.to_string());
  detail::bind_socket(*handle, address, options.v6_only);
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
