#pragma once

#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::detail::tls {

/// Sends the last `records` of a connection from a destructor, as a `Writer` that is destroyed
/// does.
///
/// A server that finds its client gone while it sends session tickets may give up before it has
/// read anything. So a socket that is owned can then wait up to `time_to_close` for the peer to
/// close first.
void send_last_records(AnyStream transport, std::string_view records, Duration time_to_close);

}  // namespace leat::detail::tls
