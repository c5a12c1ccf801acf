#pragma once

#include <string>
#include <system_error>

#include "openssl.hpp"

namespace leat::detail::tls {

/// What went wrong, without the operation or the peer.
struct Fault {
  explicit operator bool() const noexcept { return static_cast<bool>(code); }

  std::error_code code;
  std::string why;
};

/// For a chain that has just been found wanting.
Fault fault_of_certificate(X509_STORE_CTX* check);
/// For a call on a connection that has just failed. It takes from the error queue.
Fault fault_of_connection();

}  // namespace leat::detail::tls
