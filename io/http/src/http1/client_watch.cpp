#include "client_watch.hpp"

#include <poll.h>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/sleep.hpp>

#include "server/ending.hpp"

namespace leat::http::detail::http1 {
namespace {

using namespace std::chrono_literals;

/// Work that is quicker than this pays for no read that would only have to be cancelled.
constexpr Duration first_look = 10ms;
/// No event tells of a reset that follows a FIN, so the watch looks, at pauses that double.
constexpr Duration longest_pause = 250ms;
/// Past this, a client that goes on sending is held back by its socket.
constexpr std::size_t most_read_ahead = std::size_t{64} * 1024;

}  // namespace

Task<> ClientWatch::watch() {
  Wire& wire = exchange_.wire();
  if (!wire.output.empty()) {
    // The work may have stopped only because this task's turn was used up.
    co_await yield();
    co_await flush();
  }
  co_await await_end_of_input();
  if (may_be_half_closed(wire.input.failure())) co_await await_reset();
  co_await leat::detail::Checkpoint();

  wire.stream.close();
  exchange_.note_departure();
  if (if_left_ == Work::is_cancelled) fork_.branch<0>().cancel();
}

Task<> ClientWatch::await_end_of_input() {
  Wire& wire = exchange_.wire();
  co_await sleep_until(leat::detail::recent_time() + first_look);
  for (Duration pause = first_look; !wire.input.has_ended();) {
    // Once the client has sent its last, the socket's buffer bounds what is left.
    const bool is_finite = leat::detail::has_event(wire.stream.native_handle(), POLLRDHUP);
    const bool has_room = is_finite || wire.input.size_ahead() < most_read_ahead;
    if (has_room && !exchange_.body().is_waiting()) {
      co_await wire.input.read_ahead();
      pause = first_look;
      if (is_finite || wire.input.has_ended()) continue;
    }
    // This leaves most of an upload to the handler's own reads, which copy less.
    co_await sleep(pause);
    pause = std::min(2 * pause, longest_pause);
  }
}

Task<> ClientWatch::await_reset() {
  Wire& wire = exchange_.wire();
  // The client may leave long after its FIN, and there are only a few bytes to spare.
  TimePoint next_probe = now();
  Duration between_probes = 1s;
  for (Duration pause = 1ms; !leat::detail::has_event(wire.stream.native_handle(), 0);) {
    if (now() >= next_probe && wire.output.append_probe_byte()) {
      co_await flush();
      next_probe = now() + between_probes;
      between_probes = std::min<Duration>(2 * between_probes, 1min);
      pause = 1ms;
    }
    if (wire.output.broken()) co_return;
    co_await sleep(pause);
    pause = std::min(2 * pause, longest_pause);
  }
}

Task<> ClientWatch::flush() {
  is_sending_ = true;
  if (!work_is_done()) co_await exchange_.wire().output.flush();
  is_sending_ = false;
  if (work_is_done()) fork_.branch<1>().cancel();
}

}  // namespace leat::http::detail::http1
