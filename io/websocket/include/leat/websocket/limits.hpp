#pragma once

#include <chrono>
#include <cstddef>

#include <leat/runtime/clock.hpp>

namespace leat::websocket {

/// What one connection puts up with from its peer. Each time must be positive, and
/// `Duration::max()` means never.
struct Limits {
  /// The size of a message that is received, with all its fragments: 16 MiB by default. As soon as
  /// a frame announces more, the connection closes with 1009 and fails with `Errc::too_large`.
  std::size_t message_size = std::size_t{16} * 1024 * 1024;
  /// How many pings, pongs and empty fragments may arrive in a second: 1,000 by default. With more,
  /// the connection closes with 1008 and fails with `Errc::too_large`.
  std::size_t control_rate = 1000;

  /// How often the peer is pinged: every 20 s by default.
  Duration ping_interval = std::chrono::seconds(20);
  /// How long the peer has to take a ping and send anything at all: 30 s by default. Then the
  /// connection is dropped, and fails with `Errc::timed_out`. Over TCP, the time starts again
  /// whenever the peer has taken 64 KiB of what was sent before the ping.
  Duration pong_time = std::chrono::seconds(30);
  /// The same for the answer to a close: 10 s by default.
  Duration close_time = std::chrono::seconds(10);
};

}  // namespace leat::websocket
