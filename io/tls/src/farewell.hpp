#pragma once

#include <memory>
#include <string_view>

#include <leat/runtime/clock.hpp>
#include <leat/tls/detail/transport.hpp>

namespace leat::detail::tls {

/// Sends the last `records` of a connection from a destructor, which cannot wait. A borrowed stream
/// is given what it takes at once, and one that is owned lives on for up to `limit`.
///
/// Closing a socket that has unread input resets it, and drops what it has yet to send. So with
/// `expects_input`, a socket that is owned also discards input until the peer closes.
void bid_farewell(std::unique_ptr<Transport> transport, std::string_view records, Duration limit,
                  bool expects_input);

}  // namespace leat::detail::tls
