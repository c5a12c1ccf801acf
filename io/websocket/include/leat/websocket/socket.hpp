#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <leat/io/bytes.hpp>
#include <leat/runtime/task.hpp>
#include <leat/websocket/message.hpp>

namespace leat::websocket {

namespace detail {
class Connection;
}  // namespace detail

/// One end of a WebSocket. It answers pings and closes by itself. Any number of tasks may use it at
/// once, on the loop that made it; from another, calls fail with `Errc::misuse`.
class Socket {
 public:
  explicit Socket(std::shared_ptr<detail::Connection> connection) noexcept;
  Socket(Socket&& other) noexcept = default;
  Socket& operator=(Socket&& other) noexcept;
  /// Closes with 1000, without waiting. Under an exception or a cancellation it drops the
  /// connection instead, so that the peer sees a failure.
  ~Socket();

  /// Gives the next message, or nothing once the peer has closed normally. Any other end is a
  /// failure, after the messages that came before it: the connection's error, a code of
  /// `close_category`, or `Errc::truncated`, `timed_out`, `malformed`, `too_large`, `overloaded` or
  /// `cut_off`. Cancellation: the message is either delivered or kept for the next call.
  Task<std::optional<Message>> receive() [[clang::lifetimebound]];

  /// Queues a message, and waits while 64 KiB are queued already. Only a `close` that succeeds
  /// shows that the peer has it. Fails with `Errc::malformed` for text that is not UTF-8. Once the
  /// connection is closing, it fails with the cause, or with `Errc::closed`.
  /// Cancellation: the message is queued whole, or not at all.
  Task<> send(std::string_view text [[clang::lifetimebound]]) [[clang::lifetimebound]];
  Task<> send(const Message& message [[clang::lifetimebound]]) [[clang::lifetimebound]];
  Task<> send_binary(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]];

  /// Sends a close after the queued messages, unless one has been sent, and waits for the peer's.
  /// Fails as `receive` does if the end is not orderly. A code that cannot be sent, or a reason
  /// that is not up to 123 bytes of UTF-8, fails with `Errc::misuse` and closes nothing.
  /// Cancellation: stops the wait, and the closing goes on.
  Task<> close(int code = Close::normal, std::string reason = {}) [[clang::lifetimebound]];

  /// Waits until the connection has ended, in any way. Cancellation: stops the wait.
  Task<> wait_closed() [[clang::lifetimebound]];

  /// The one that both sides agreed on, or empty.
  [[nodiscard]] const std::string& subprotocol() const;
  /// What the peer closed with, once it has.
  [[nodiscard]] const std::optional<Close>& peer_close() const;

 private:
  [[nodiscard]] detail::Connection& connection() const;

  std::shared_ptr<detail::Connection> connection_;
};

}  // namespace leat::websocket
