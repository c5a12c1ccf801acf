#pragma once

// What is behind a `Socket`. Its `run` reads ahead into the inbox, pings, and sees the closing
// handshake through, whatever the socket's user does meanwhile.
//
// Invariants:
// - The reading never waits for the sending, or two peers that both send much would deadlock.
// - Once `own_close_` is set, nothing but that close is queued.
// - Once the input is over, either `peer_close_` or `failure_` is set.

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/io/detail/background_reader.hpp>
#include <leat/io/writer.hpp>
#include <leat/runtime/event.hpp>
#include <leat/websocket/limits.hpp>

#include "frames.hpp"
#include "inbox.hpp"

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
  [[nodiscard]] const std::optional<Close>& peer_close() const noexcept { return peer_close_; }

  /// Starts to close with 1001, because the server is stopping.
  void go_away();
  /// For when `run` has been cancelled: gives that close a moment to be sent, and ends.
  Task<> leave();

  /// `wait_closed`, for whoever is not the socket's user.
  Task<> ending();
  /// False while the user has only ever sent.
  [[nodiscard]] bool is_watched() const noexcept { return is_watched_; }
  /// True unless the user has only ever sent, and has no message to receive.
  [[nodiscard]] bool has_listener() const noexcept { return is_watched_ || !inbox_.empty(); }
  /// Whether `exception` is how this connection has told its user of its end.
  [[nodiscard]] bool has_thrown(const std::exception_ptr& exception) const noexcept;

 private:
  using Error = leat::detail::Error;

  Task<> read_frames();
  void take_bytes(std::string_view bytes);
  void take(Message message);
  void take(Ping ping);
  void take(Filler filler);
  void take(Close close);
  void take(const Violation& violation);
  void end_input(Close answer, Error failure);

  Task<> answer_pings();
  Task<> keep_alive();
  Task<> probe();
  Task<> close_when_due();
  Task<> exchange_closes();
  Task<> send_close();
  Task<> await_peer(Duration allowed, Task<> step, std::string_view complaint);
  bool try_write(std::string_view frame) noexcept;

  void start_closing(Close close);
  void note_failure(Error failure) noexcept;
  void end() noexcept;
  [[noreturn]] void refuse_to_send();
  void check_loop() const;

  template <class Predicate>
  Task<> until(Predicate holds) {
    while (!holds()) co_await changed_.wait();
  }

  const Role role_;
  const Limits limits_;
  const std::string subprotocol_;
  const void* const loop_ = leat::detail::this_thread.home;
  FrameCodec codec_;
  Inbox inbox_;
  /// The stream and the writer are gone once the connection has ended.
  std::shared_ptr<AnyStream> stream_;
  /// A destroyed client's close that found the writer full. It follows what has gathered there.
  std::shared_ptr<std::string> late_close_;
  std::optional<Writer> out_;
  leat::detail::BackgroundReader background_;

  /// Neither stays set. The first is for `receive` alone, so that a message wakes nobody else.
  Event arrived_;
  Event changed_;

  bool is_watched_ = false;
  bool is_paused_ = false;
  bool awaits_sign_of_life_ = false;
  /// The payload of the latest ping whose pong found no room.
  std::optional<std::string> owed_pong_;
  TimePoint second_began_ = now();
  std::size_t fillers_this_second_ = 0;

  /// What to close with, from when the input is over.
  std::optional<Close> answer_;
  std::optional<Close> own_close_;
  std::optional<Close> peer_close_;
  bool close_is_queued_ = false;
  bool has_dropped_messages_ = false;
  bool has_ended_ = false;
  Error failure_;
  Error refusal_to_send_;
};

}  // namespace leat::websocket::detail
