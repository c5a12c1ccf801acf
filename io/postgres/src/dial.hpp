#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "connection.hpp"

namespace leat::detail::postgres {

/// Gives `text` without the space around it. Fails with `leat::Errc::misuse` if it is malformed.
std::string checked_connection_string(std::string_view text);

/// What `dial` throws if the server has not answered in time.
class DialTimedOut : public PgError {
 public:
  using PgError::PgError;
};

/// Connects, and blocks meanwhile. Fails with the server's SQLSTATE, or with `Errc::unavailable`.
RawConnection dial(const std::string& connection_string, const std::stop_token& stop);

}  // namespace leat::detail::postgres
