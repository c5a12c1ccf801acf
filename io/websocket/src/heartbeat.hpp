#pragma once

#include <utility>

#include <leat/runtime/sleep.hpp>
#include <leat/websocket/limits.hpp>

#include "await_peer.hpp"
#include "condition.hpp"
#include "send_queue.hpp"

namespace leat::websocket::detail {

/// Pings the peer, to find out whether it is still there.
class Heartbeat {
 public:
  explicit Heartbeat(SendQueue& out) noexcept : out_(out) {}

  /// Never returns. Fails with `Errc::timed_out` if the peer does not answer, and if a write fails.
  Task<> run(int socket, const Limits& limits) {
    while (true) {
      co_await sleep(limits.ping_interval);
      if (has_stopped_) continue;
      co_await await_peer(socket, limits.pong_time, probe(),
                          "WebSocket: the peer did not answer a ping");
    }
  }

  /// Any bytes will do for an answer, since a pong may be behind a long message.
  void note_input() noexcept {
    if (std::exchange(awaits_answer_, false)) changed_.notify_all();
  }

  /// While this end does not read, it cannot blame the peer for a missing answer.
  void note_reading_paused(bool is_paused) noexcept {
    is_reading_paused_ = is_paused;
    changed_.notify_all();
  }

  /// Sends no further pings.
  void stop() noexcept { has_stopped_ = true; }

 private:
  Task<> probe() {
    awaits_answer_ = true;
    out_.send_ping();
    // This finds a peer that goes on sending and does not read.
    co_await out_.flush();
    co_await changed_.until([this] { return !awaits_answer_ || is_reading_paused_; });
  }

  bool awaits_answer_ = false;
  bool is_reading_paused_ = false;
  bool has_stopped_ = false;
  SendQueue& out_;
  Condition changed_;
};

}  // namespace leat::websocket::detail
