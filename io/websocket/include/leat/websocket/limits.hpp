#pragma once

#include <chrono>
#include <cstddef>

#include <leat/runtime/clock.hpp>

namespace leat::websocket {

struct Limits {
  /// Of a message that is received, with all its fragments. A larger one closes with 1009.
  std::size_t message_size = std::size_t{16} * 1024 * 1024;
  /// How many pings, pongs and empty fragments may arrive in a second. More close with 1008.
  std::size_t control_rate = 1000;

  /// How often the peer is pinged. `Duration::max()` is never.
  Duration ping_interval = std::chrono::seconds(20);
  /// The wait for a sign of life after a ping, and for the answer to a close. Over TCP, each starts
  /// again when the peer has taken 64 KiB of what was sent before.
  Duration pong_time = std::chrono::seconds(30);
  Duration close_time = std::chrono::seconds(10);
};

}  // namespace leat::websocket
