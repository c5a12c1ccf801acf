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

/// One end of a WebSocket, which comes from `connect` or is given to a `Session`. It answers pings
/// and closes by itself, and reads ahead until 64 KiB of messages wait to be received.
///
/// Any number of tasks may use it at once, on the loop that made it. From another loop its calls
/// fail with `Errc::misuse`, and once it has been moved from, with `Errc::closed`.
class Socket {
 public:
  /// For the library's own use.
  explicit Socket(std::shared_ptr<detail::Connection> connection) noexcept;
  Socket(Socket&& other) noexcept = default;
  /// Ends the connection that this socket had, as the destructor does.
  Socket& operator=(Socket&& other) noexcept;
  /// Closes a client's connection with 1000, without waiting. The queued messages are still sent,
  /// even if the program ends next, and any that cannot be are logged. If an exception or a
  /// cancellation destroys the socket, it drops the connection instead, so that the peer does not
  /// take a part for the whole.
  ~Socket();

  /// Gives the next message, or nothing once the peer has closed normally: with 1000, with no code,
  /// or with the code that this end sent. A server takes 1001 as normal too, since a browser sends
  /// it when its page is left.
  ///
  /// Any other end is a failure, which comes after the messages that arrived before it:
  /// - a code of `close_category`, if the peer closed with that code;
  /// - `Errc::truncated` or the stream's own error, if the connection ended without a close;
  /// - `Errc::cut_off`, if this server is stopping;
  /// - `Errc::malformed`, if the peer broke the protocol. It is sent 1002, or 1007 for text that is
  ///   not UTF-8;
  /// - `Errc::too_large` or `Errc::timed_out`, if the peer went past one of the `Limits`;
  /// - `Errc::overloaded`, if the endpoint's `message_memory` had no room;
  /// - `Errc::lagged`, if messages were dropped because more than `Limits::message_size` of them
  ///   were waiting while this end closed.
  ///
  /// Cancellation: the message is either delivered or kept for the next call.
  Task<std::optional<Message>> receive() [[clang::lifetimebound]];

  /// Queues a copy of `text` as one message, waiting while 64 KiB are queued already. A call that
  /// waits is not overtaken by later ones. Only a `close` that succeeds shows that the peer has the
  /// message.
  ///
  /// Fails with `Errc::malformed` for text that is not UTF-8, and the socket stays open. Once the
  /// connection is closing, it fails with the cause, or with `Errc::closed` if nothing went wrong.
  /// Cancellation: the message is queued whole, or not at all.
  Task<> send(std::string_view text [[clang::lifetimebound]]) [[clang::lifetimebound]];
  /// The same for a message of either type.
  Task<> send(const Message& message [[clang::lifetimebound]]) [[clang::lifetimebound]];
  /// The same for a binary message, which may hold any bytes.
  Task<> send_binary(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]];

  /// Sends a close after the queued messages, unless one has been sent, and waits for the peer's.
  /// Messages that arrive meanwhile can still be received.
  ///
  /// Fails as `receive` does if the end is not normal. A code that may not be sent, or a reason
  /// that is not up to 123 bytes of UTF-8, fails with `Errc::misuse` and closes nothing.
  /// Cancellation: stops the wait, and the closing goes on.
  Task<> close(int code = Close::normal, std::string reason = {}) [[clang::lifetimebound]];

  /// Waits until the connection has ended, and does not fail however that happened.
  /// Cancellation: stops the wait.
  Task<> wait_closed() [[clang::lifetimebound]];

  /// The subprotocol that both sides agreed on. It is empty if there is none.
  [[nodiscard]] const std::string& subprotocol() const;
  /// The code and the reason that the peer closed with, once it has.
  [[nodiscard]] const std::optional<Close>& peer_close() const;

 private:
  [[nodiscard]] detail::Connection& connection() const;

  std::shared_ptr<detail::Connection> connection_;
};

}  // namespace leat::websocket
