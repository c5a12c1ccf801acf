#pragma once

// The end of a connection. `close` alone would do in neither case:
//
// - After a whole stream, input that is unread or comes later makes the kernel send a reset, which
//   destroys what the peer has not been sent yet.
// - After a part, it gives the peer a clean end.
//
// So a socket that is not done with goes to a closer on this loop, which nobody waits for but
// `run`.

#include <memory>

#include "descriptor.hpp"

namespace leat::detail {

/// Gives the peer a clean end, and discards its input until it has all that was written. A peer
/// that falls behind is reset. A connection of `serve` then goes on discarding for a while, so that
/// a client which is still sending gets as far as reading its reply.
void end_cleanly(std::shared_ptr<OpenFile> socket, Descriptor::Kind kind) noexcept;

/// Resets a TCP connection, once the peer has what was written or 2 s have passed.
void end_with_reset(std::shared_ptr<OpenFile> socket) noexcept;

/// Makes closing `fd` send a reset.
void reset_on_close(int fd) noexcept;

}  // namespace leat::detail
