#pragma once

// What the clients on bare sockets share. Their first arguments are the server's process id and its
// port.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <system_error>
#include <thread>

#include "harness.hpp"

namespace bench {

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::system_category(), call);
  return result;
}

inline int connect_to(std::uint16_t port) {
  const int fd = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  checked(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
  // Ending with a reset keeps thousands of sockets in TIME_WAIT from slowing the next run.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  checked(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  checked(connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
  return fd;
}

inline pid_t server(const Job& job) {
  return std::stoi(job.args.at(0));
}

/// Lets the server go back to waiting. The kernel settles a thread's CPU time when it sleeps.
inline void settle() {
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace bench
