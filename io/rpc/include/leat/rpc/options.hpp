#pragma once

#include <chrono>
#include <cstddef>

#include <leat/runtime/clock.hpp>

namespace leat::rpc {

/// The limits of one connection. A message that passes one of the first three is not sent; if one
/// arrives, the connection ends before anything is allocated for it. Both give `Errc::too_large`.
struct Options {
  /// Bytes in a message.
  std::size_t max_message = std::size_t{16} << 20;
  /// Values in a message, of which each takes 24 bytes while it is handled.
  std::size_t max_values = std::size_t{4} << 20;
  /// Arrays and maps inside one another. The message is one, and its arguments are another.
  std::size_t max_depth = 128;

  /// Calls that may be in flight, in each direction. Further ones wait.
  std::size_t max_in_flight = 1024;
  /// Bytes held for the peer's requests and their unsent replies, at which reading pauses.
  std::size_t max_backlog = std::size_t{64} << 20;

  /// A server's wait for each 64 KiB of a message that has begun: `Errc::timed_out`. Also how long
  /// either end goes on reading once a send has found the peer gone.
  Duration transfer_time = std::chrono::seconds(30);
  /// How long a server keeps a stream on which nothing moves and no method runs.
  /// `Duration::max()` keeps it for good, as serving a `Client` does.
  Duration idle_time = std::chrono::hours(1);
};

}  // namespace leat::rpc
