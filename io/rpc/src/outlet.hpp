#pragma once

#include <functional>
#include <span>
#include <utility>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/mutex.hpp>

namespace leat::detail::rpc {

/// The sending side of a connection, which can find out whether its peer is still there.
///
/// The end of TCP's input does not tell a peer that has left from one that awaits its replies, but
/// a write does: the first answers it with a reset. Every message can begin with the same byte, the
/// tag of an array with a two-byte length, so that byte is sent early.
class Outlet {
 public:
  explicit Outlet(AnyStream& stream) noexcept : stream_(stream) {}

  /// `messages` are whole.
  Fallible<> write(std::span<const char> messages) { return Fallible(send(messages)); }

  /// Sets what to call whenever a stream other than TCP has taken 64 KiB of a long write. It may
  /// be empty. TCP needs none, since its socket can be asked how much the peer has taken.
  void on_progress(std::function<void()> callback) noexcept { on_progress_ = std::move(callback); }

  /// For once the input has ended. It never returns for a stream that is no socket.
  Task<> wait_until_peer_has_left();

 private:
  Task<Result<>> send(std::span<const char> messages);
  Task<> send_first_byte();

  AnyStream& stream_;
  std::function<void()> on_progress_;
  /// Keeps the early byte from landing inside a message.
  Mutex turn_;
  bool first_byte_is_sent_ = false;
};

}  // namespace leat::detail::rpc
