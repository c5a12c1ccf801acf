#include "send_queue.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

namespace leat::detail {
namespace {

/// The start of the kernel's `tcp_info`. glibc's copy stops short of `tcpi_bytes_acked`, and the
/// kernel's header cannot be included beside glibc's.
struct TcpInfo {
  std::uint8_t state;
  std::array<std::uint8_t, 119> unused;
  std::uint64_t bytes_acked;
};

}  // namespace

std::optional<SendQueue> send_queue_of(int fd) noexcept {
  int size = 0;
  if (ioctl(fd, SIOCOUTQ, &size) != 0) return std::nullopt;
  TcpInfo info{};
  socklen_t length = sizeof(info);
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0) {
    // Other sockets keep no total, but their queue shrinks.
    return SendQueue{.size = static_cast<std::size_t>(size), .taken = -size};
  }
  return SendQueue{.size = info.state == TCP_CLOSE ? 0 : static_cast<std::size_t>(size),
                   .taken = static_cast<std::int64_t>(info.bytes_acked)};
}

}  // namespace leat::detail
