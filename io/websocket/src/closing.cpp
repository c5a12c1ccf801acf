#include "closing.hpp"

#include <string>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/text.hpp>

namespace leat::websocket::detail {
namespace {

Close server_stops() {
  return {Close::going_away, "the server is stopping"};
}

Closing::Error cut_off() noexcept {
  return {Errc::cut_off, "WebSocket: the server is stopping"};
}

}  // namespace

void Closing::note_peer_close(Close close) {
  // A browser goes away whenever its page is left, but a server that does so has cut its work
  // short.
  const bool is_normal = close.code == Close::normal || close.code == Close::no_code ||
                         (close.code == Close::going_away && role_ == Role::server) ||
                         (own_close_ && close.code == own_close_->code);
  Error failure;
  if (!is_normal) {
    const std::string reason = leat::detail::escape_controls(close.reason);
    failure = Error({close.code, close_category()},
                    fmt::format("WebSocket: the peer closed{}",
                                reason.empty() ? "" : fmt::format(" with \"{}\"", reason)));
    decide(close);
  }
  peer_close_ = close;
  end_input(std::move(close), std::move(failure));
}

void Closing::note_violation(const Violation& violation) {
  end_input({violation.code, std::string(violation.reason)},
            Error(violation.error, fmt::format("WebSocket: {}", violation.reason)));
}

void Closing::note_cut_off() {
  end_input(server_stops(), cut_off());
}

void Closing::note_failure(Error failure) noexcept {
  if (!failure_) failure_ = std::move(failure);
}

void Closing::end_input(Close answer, Error failure) {
  answer_ = std::move(answer);
  note_failure(std::move(failure));
  changed_.notify_all();
}

void Closing::begin(Close close) {
  // The user's code must not hide from the peer that it has broken the protocol.
  if (failure_ || close == Close()) begin_to_answer();
  decide(std::move(close));
}

void Closing::begin_to_answer() {
  if (answer_) decide(*answer_);
}

void Closing::begin_to_go_away() {
  note_failure(cut_off());
  decide(server_stops());
}

void Closing::decide(Close close) {
  if (own_close_) return;
  own_close_ = std::move(close);
  changed_.notify_all();
}

Task<> Closing::send() {
  co_await out_.wait_for_senders();
  send_now();
  co_await out_.flush();
}

void Closing::send_now() {
  out_.send_close(*own_close_);
}

Task<> Closing::exchange() {
  const Result<> sent = co_await attempt(send());
  // Even if that failed, what the peer said before it left may still be there to read.
  co_await changed_.until([this] { return input_is_over(); });
  if (!sent) sent.failure().raise();
}

}  // namespace leat::websocket::detail
