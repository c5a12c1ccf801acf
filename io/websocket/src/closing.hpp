#pragma once

// The closing handshake of one connection, and the record of how that connection has ended.
//
// The input is over once the peer has closed or broken a rule, or the server has cut it off. That
// decides the answer, but the answer is not sent at once: the user may first reply to the messages
// that came before.

#include <optional>

#include <leat/runtime/task.hpp>

#include "condition.hpp"
#include "frames.hpp"
#include "send_queue.hpp"

namespace leat::websocket::detail {

class Closing {
 public:
  using Error = leat::detail::Error;

  /// `changed` is notified when `has_begun` or `input_is_over` becomes true.
  Closing(Role role, SendQueue& out, Condition& changed) noexcept
      : role_(role), out_(out), changed_(changed) {}

  /// Whether this end has decided on its close.
  [[nodiscard]] bool has_begun() const noexcept { return own_close_.has_value(); }
  [[nodiscard]] bool input_is_over() const noexcept { return answer_.has_value(); }
  [[nodiscard]] const std::optional<Close>& peer_close() const noexcept { return peer_close_; }
  /// The first thing that went wrong, if any did.
  [[nodiscard]] const Error& failure() const noexcept { return failure_; }

  // What has happened to the connection. The first three end the input.
  void note_peer_close(Close close);
  void note_violation(const Violation& violation);
  void note_cut_off();
  void note_failure(Error failure) noexcept;

  // These decide on this end's close, unless that has been done.
  /// Closes as the user asks.
  void begin(Close close);
  /// Closes with the answer, if the input is over.
  void begin_to_answer();
  /// Closes with 1001, because the server is stopping.
  void begin_to_go_away();

  /// Queues this end's close after the messages that wait, and waits until it has been sent.
  Task<> send();
  /// Queues it without waiting for anything.
  void send_now();
  /// `send`, and then waits until the input is over.
  Task<> exchange();

 private:
  void decide(Close close);
  void end_input(Close answer, Error failure);

  Error failure_;
  std::optional<Close> own_close_;
  /// What to close with, from when the input is over.
  std::optional<Close> answer_;
  std::optional<Close> peer_close_;
  Role role_;
  SendQueue& out_;
  Condition& changed_;
};

}  // namespace leat::websocket::detail
