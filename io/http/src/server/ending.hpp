#pragma once

// How a server's connection ends, in any version of HTTP.

#include <sys/socket.h>

#include <tuple>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat::http::detail {

/// Whether the input's end leaves it open that the client still reads. TLS calls a FIN truncation.
inline bool may_be_half_closed(const leat::detail::Error& ending) noexcept {
  return !ending || ending.code() == Errc::truncated || ending.code() == Errc::cut_off;
}

/// Ends the connection so that the client cannot take a part of a response for the whole.
inline void break_off(AnyStream& stream) noexcept {
  const leat::detail::Teardown failure(leat::detail::Teardown::Reason::failure);
  if (!stream.owns_stream()) {
    // Its owner would end it cleanly. Connecting a TCP socket to nowhere resets it.
    sockaddr nowhere{};
    nowhere.sa_family = AF_UNSPEC;
    const int socket = stream.native_handle();
    if (socket >= 0) std::ignore = connect(socket, &nowhere, sizeof(nowhere));
    stream.close();
  }
  stream = {};
}

}  // namespace leat::http::detail
