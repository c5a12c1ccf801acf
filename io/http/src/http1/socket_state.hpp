#pragma once

#include <poll.h>

namespace leat::http::detail::http1 {

/// Whether a socket has one of those events now, or has failed. False for -1.
inline bool socket_has(int socket, short events) noexcept {
  pollfd entry{socket, events, 0};
  return socket >= 0 && poll(&entry, 1, 0) > 0;
}

}  // namespace leat::http::detail::http1
