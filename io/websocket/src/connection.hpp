#pragma once

// What is behind a `Socket`. Its `run` reads ahead into the inbox, pings, and sees the closing
// handshake through, whatever the socket's user does meanwhile.
//
// The reading never waits for the sending, or two peers that both send much would deadlock.

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/io/detail/background_reader.hpp>
#include <leat/websocket/limits.hpp>

#include "closing.hpp"
#include "condition.hpp"
#include "frames.hpp"
#include "heartbeat.hpp"
#include "inbox.hpp"
#include "send_queue.hpp"

namespace leat::websocket::detail {

/// Fails with `Errc::misuse` for limits that no connection could keep.
void check(const Limits& limits);

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// A server's, which borrows the stream until `run` has returned or `leave` has.
  Connection(AnyStream& stream, const Limits& limits, std::string subprotocol,
             std::shared_ptr<SharedMemory> memory);
  /// A client's.
  Connection(AnyStream&& stream, const Limits& limits, std::string subprotocol);

  /// Returns when the connection has ended. It does not fail.
  Task<> run();
  /// Starts `run` as a task of no scope.
  void run_in_background();

  // These are the calls of `Socket`. They keep the connection alive while they wait.
  Task<std::optional<Message>> receive();
  Task<> send(std::string_view data, bool is_binary);
  Task<> close(Close close);
  Task<> wait_closed();
  void abandon() noexcept;
  [[nodiscard]] const std::string& subprotocol() const noexcept { return subprotocol_; }
  [[nodiscard]] const std::optional<Close>& peer_close() const noexcept {
    return closing_.peer_close();
  }

  /// Starts to close with 1001, because the server is stopping.
  void go_away();
  /// For when `run` has been cancelled: gives that close a moment to be sent, and ends.
  Task<> leave();

  /// `wait_closed`, for whoever is not the socket's user.
  Task<> wait_for_end();
  /// For once the connection has ended: waits until the user receives one of the messages left.
  auto wait_for_receive() noexcept { return changed_.wait(); }
  /// False while the user has only ever sent.
  [[nodiscard]] bool user_listens() const noexcept { return user_listens_; }
  /// The same, but also true while a message waits that the user may yet come for.
  [[nodiscard]] bool user_may_listen() const noexcept { return user_listens_ || !inbox_.empty(); }
  /// Whether `exception` is how this connection has told its user of its end.
  [[nodiscard]] bool has_thrown(const std::exception_ptr& exception) const noexcept;

 private:
  using Error = leat::detail::Error;

  Task<> read_frames();
  Task<> wait_for_room();
  void take_bytes(std::string_view bytes);
  void take(Message message);
  void take(const Ping& ping);
  void take(NoData frame);
  void take(Close close) { closing_.note_peer_close(std::move(close)); }
  void take(const Violation& violation) { closing_.note_violation(violation); }

  Task<> close_when_due();
  void end() noexcept;
  [[noreturn]] void refuse_to_send();
  void check_loop() const;

  const Role role_;
  bool user_listens_ = false;
  bool has_dropped_messages_ = false;
  bool has_ended_ = false;
  const void* const loop_ = leat::detail::this_thread.home;
  /// Null once the connection has ended.
  std::shared_ptr<AnyStream> stream_;
  /// For `receive` alone, so that a message wakes nobody else.
  Condition arrived_;
  Inbox inbox_;
  FrameCodec codec_;
  SendQueue out_{role_, stream_, codec_};
  Heartbeat heartbeat_{out_};
  Condition changed_;
  Closing closing_{role_, out_, changed_};

  const Limits limits_;
  const std::string subprotocol_;
  leat::detail::BackgroundReader background_;
  /// For `Limits::control_rate`.
  TimePoint second_began_ = now();
  std::size_t frames_without_data_ = 0;
  Error refusal_to_send_;
};

}  // namespace leat::websocket::detail
