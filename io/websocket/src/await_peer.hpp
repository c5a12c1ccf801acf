#pragma once

#include <string_view>
#include <utility>

#include <leat/io/detail/progress_deadline.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::websocket::detail {

/// Awaits `step`, and fails with `Errc::timed_out` and `complaint` if that takes more than
/// `allowed`. The time starts again whenever the peer has taken 64 KiB from `socket`, since it
/// cannot answer a frame until it has read what was sent before.
inline Task<> await_peer(int socket, Duration allowed, Task<> step, std::string_view complaint) {
  leat::detail::ProgressDeadline deadline(allowed);
  deadline.start(socket);
  const Timed<> done = co_await timeout(deadline.limit(), std::move(step));
  if (done.timed_out()) leat::detail::fail(Errc::timed_out, complaint);
}

}  // namespace leat::websocket::detail
