#pragma once

#include <leat/runtime/event.hpp>
#include <leat/runtime/timeout.hpp>

#include "hold_up.hpp"

namespace leat::http::detail::http2 {

/// `resumed` is an event that came while this process was held up past the limit.
enum class Waited { in_time, resumed, late };

/// Waits for an event that the connection's input will set.
inline Task<Waited> wait_for(Event& event, Deadline& limit) {
  const Timed<> first = co_await timeout(limit, event.wait());
  if (!first.timed_out()) co_return Waited::in_time;
  if (!was_held_up(limit)) co_return Waited::late;
  // What the peer sent meanwhile has yet to be read.
  const Timed<> second = co_await timeout(usual_delay, event.wait());
  co_return second.timed_out() ? Waited::late : Waited::resumed;
}

}  // namespace leat::http::detail::http2
