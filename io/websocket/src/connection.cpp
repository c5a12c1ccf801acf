#include "connection.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <leat/io/detail/progress_deadline.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/unwinding.hpp>
#include <leat/runtime/when.hpp>

namespace leat::websocket::detail {
namespace {

using namespace std::chrono_literals;

/// How long the answer to a close waits for the user to reply to the messages before it.
constexpr Duration time_to_catch_up = 1s;
constexpr Duration time_to_leave = 100ms;

/// Lets a client's writer finish sending after the connection is gone.
struct SharedStream {
  [[nodiscard]] Task<> write(Bytes bytes) const {
    const std::string close = std::exchange(*late_close, {});
    co_await stream->write(bytes);
    if (!close.empty()) co_await stream->write(close);
  }
  [[nodiscard]] int native_handle() const noexcept { return stream->native_handle(); }
  [[nodiscard]] std::optional<Address> peer_address() const { return stream->peer_address(); }

  std::shared_ptr<AnyStream> stream;
  std::shared_ptr<std::string> late_close;
};

void wake_all(Event& event) noexcept {
  event.set();
  event.reset();
}

Close server_stops() {
  return {Close::going_away, "the server is stopping"};
}

leat::detail::Error cut_off() noexcept {
  return {Errc::cut_off, "WebSocket: the server is stopping"};
}

}  // namespace

void check(const Limits& limits) {
  if (std::min({limits.ping_interval, limits.pong_time, limits.close_time}) <= Duration::zero()) {
    leat::detail::fail(Errc::misuse, "WebSocket: times must be positive; Duration::max() is never");
  }
}

Connection::Connection(AnyStream& stream, const Limits& limits, std::string subprotocol,
                       std::shared_ptr<SharedMemory> memory)
    : role_(Role::server),
      limits_(limits),
      subprotocol_(std::move(subprotocol)),
      codec_(role_, limits.message_size),
      inbox_(std::move(memory)),
      stream_(std::shared_ptr<void>(), &stream),
      out_(std::in_place, stream, WriterOptions{.logs_loss = false}) {}

Connection::Connection(AnyStream&& stream, const Limits& limits, std::string subprotocol)
    : role_(Role::client),
      limits_(limits),
      subprotocol_(std::move(subprotocol)),
      codec_(role_, limits.message_size),
      inbox_(nullptr),
      stream_(std::make_shared<AnyStream>(std::move(stream))),
      late_close_(std::make_shared<std::string>()),
      out_(std::in_place, SharedStream{stream_, late_close_}) {}

Task<> Connection::run() {
  const auto ran = co_await attempt(
      when_any(when_all(read_frames(), answer_pings(), keep_alive()), close_when_due()));
  if (!ran) {
    // A peer that has closed has said all that it had to, and need not wait for the answer.
    if (!peer_close_) note_failure(ran.failure());
    stream_->close();
  }
  end();
}

void Connection::run_in_background() {
  background_.start(run(), shared_from_this());
}

// The user's calls.

Task<std::optional<Message>> Connection::receive() {
  check_loop();
  const auto self = shared_from_this();
  is_watched_ = true;
  co_await leat::detail::Checkpoint();
  while (inbox_.empty() && !answer_ && !has_ended_) co_await arrived_.wait();

  if (!inbox_.empty()) {
    Message message = inbox_.pop();
    if (is_paused_ && !inbox_.is_full()) wake_all(changed_);
    co_return message;
  }
  if (answer_) start_closing(*answer_);
  if (failure_) failure_.raise();
  if (has_dropped_messages_) {
    leat::detail::fail(Errc::lagged, "WebSocket: messages that came during the close were dropped");
  }
  co_return std::nullopt;
}

Task<> Connection::send(std::string_view data, bool is_binary) {
  check_loop();
  const auto self = shared_from_this();
  if (own_close_ || has_ended_) refuse_to_send();
  if (!is_binary && !is_utf8(data)) {
    leat::detail::fail(Errc::malformed, "WebSocket: text must be UTF-8; send it as binary");
  }
  const std::string frame = codec_.encode(is_binary ? WSLAY_BINARY_FRAME : WSLAY_TEXT_FRAME, data);
  const Result<> queued = co_await attempt(out_->write(frame));
  if (queued) co_return;
  if (!refusal_to_send_ && !has_ended_) refusal_to_send_ = queued.failure();
  refuse_to_send();
}

void Connection::refuse_to_send() {
  if (failure_) failure_.raise();
  if (!refusal_to_send_) refusal_to_send_ = Error(Errc::closed, "send on a WebSocket");
  refusal_to_send_.raise();
}

Task<> Connection::close(Close close) {
  check_loop();
  const auto self = shared_from_this();
  if (!can_be_sent(close)) {
    leat::detail::fail(Errc::misuse,
                       "WebSocket: a close needs a code that may be sent, such as 1000 or one "
                       "from 3000 to 4999, and a reason of up to 123 bytes of UTF-8");
  }
  // A normal close must not hide from the peer that it has broken the protocol.
  const bool answers = answer_ && (failure_ || close == Close());
  start_closing(answers ? *answer_ : close);
  co_await wait_closed();
  if (failure_) failure_.raise();
}

Task<> Connection::wait_closed() {
  check_loop();
  const auto self = shared_from_this();
  is_watched_ = true;
  co_await ending();
}

Task<> Connection::ending() {
  return until([this] { return has_ended_; });
}

void Connection::abandon() noexcept {
  if (role_ == Role::server || background_.has_ended()) return;
  if (background_.runs_here() && !failed_or_cancelled()) {
    try {
      start_closing(answer_.value_or(Close()));
      // Now, since the loop may be about to end.
      std::string frame = codec_.encode(*own_close_);
      if (!std::exchange(close_is_queued_, true) && !try_write(frame)) {
        *late_close_ = std::move(frame);
      }
      return;
    } catch (const std::exception&) {
      // With no memory for a close, the connection is dropped.
    }
  }
  const bool is_here = background_.runs_here();
  background_.stop_now(false);
  if (is_here) {
    note_failure(Error(Errc::closed, "WebSocket: the socket was destroyed"));
    end();
  }
}

bool Connection::has_thrown(const std::exception_ptr& exception) const noexcept {
  return exception == failure_.exception() || exception == refusal_to_send_.exception();
}

void Connection::check_loop() const {
  // A client's socket can outlive its loop, and another loop may then have the same address.
  if (leat::detail::this_thread.home != loop_ ||
      (role_ == Role::client && !has_ended_ && background_.has_ended())) {
    leat::detail::fail(Errc::misuse, "a WebSocket is used on another loop than its own");
  }
}

// Reading.

Task<> Connection::read_frames() {
  while (!answer_) {
    if (inbox_.is_full() && !own_close_) {
      is_paused_ = true;
      co_await until([this] { return !inbox_.is_full() || own_close_; });
      is_paused_ = false;
    }
    const Result<Buffer> bytes = co_await attempt(stream_->receive());
    if (bytes.error() == Errc::cut_off) {
      end_input(server_stops(), cut_off());
    } else if (bytes->empty()) {
      leat::detail::fail(Errc::truncated, "WebSocket: the connection ended without a close");
    } else {
      take_bytes(bytes->view());
    }
  }
}

void Connection::take_bytes(std::string_view bytes) {
  if (std::exchange(awaits_sign_of_life_, false)) wake_all(changed_);
  while (std::optional<Incoming> incoming = codec_.decode(bytes)) {
    std::visit([this](auto& each) { take(std::move(each)); }, *incoming);
    if (answer_) return;
  }
  if (!inbox_.settle(codec_.partial_size())) {
    take(Violation{Close::try_again_later, Errc::overloaded, "there is no room for the message"});
  }
}

void Connection::take(Message message) {
  // The peer's close is behind its messages, so reading goes on even if nobody receives them.
  if (own_close_ && inbox_.is_full() && inbox_.weight() > limits_.message_size) {
    has_dropped_messages_ = true;
  }
  if (has_dropped_messages_) return;
  inbox_.push(std::move(message));
  wake_all(arrived_);
}

void Connection::take(Ping ping) {
  take(Filler());
  if (answer_ || own_close_) return;
  if (!owed_pong_ && try_write(codec_.encode(WSLAY_PONG, ping.payload))) return;
  owed_pong_ = std::move(ping.payload);
  wake_all(changed_);
}

void Connection::take(Filler /*filler*/) {
  if (const TimePoint time = now(); time - second_began_ >= 1s) {
    second_began_ = time;
    fillers_this_second_ = 0;
  }
  if (++fillers_this_second_ > limits_.control_rate) {
    take(Violation{Close::policy_violation, Errc::too_large,
                   "too many pings, pongs or empty fragments"});
  }
}

void Connection::take(Close close) {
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
    start_closing(close);
  }
  peer_close_ = close;
  end_input(std::move(close), std::move(failure));
}

void Connection::take(const Violation& violation) {
  end_input({violation.code, std::string(violation.reason)},
            Error(violation.error, fmt::format("WebSocket: {}", violation.reason)));
}

void Connection::end_input(Close answer, Error failure) {
  answer_ = std::move(answer);
  note_failure(std::move(failure));
  wake_all(arrived_);
  wake_all(changed_);
}

// Pings.

Task<> Connection::answer_pings() {
  while (true) {
    co_await until([this] { return owed_pong_.has_value(); });
    if (own_close_) co_return;
    const std::string pong = codec_.encode(WSLAY_PONG, *std::exchange(owed_pong_, {}));
    // The messages that have arrived can still be read.
    if (!co_await attempt(out_->write(pong))) co_return;
  }
}

Task<> Connection::keep_alive() {
  while (true) {
    co_await sleep(limits_.ping_interval);
    co_await await_peer(limits_.pong_time, probe(), "WebSocket: the peer did not answer a ping");
  }
}

// Any bytes will do for an answer, since a pong may be behind a long message. The flush finds a
// peer that goes on sending and does not read.
Task<> Connection::probe() {
  if (own_close_) co_return;
  awaits_sign_of_life_ = true;
  const std::string ping = codec_.encode(WSLAY_PING, "");
  co_await out_->write(ping);
  co_await out_->flush();
  co_await until([this] { return !awaits_sign_of_life_ || is_paused_; });
}

Task<> Connection::await_peer(Duration allowed, Task<> step, std::string_view complaint) {
  leat::detail::ProgressDeadline deadline(allowed);
  deadline.start(stream_->native_handle());
  const Timed<> done = co_await timeout(deadline.limit(), std::move(step));
  if (done.timed_out()) leat::detail::fail(Errc::timed_out, complaint);
}

/// A failure of the writer is left for the next send to report.
bool Connection::try_write(std::string_view frame) noexcept {
  try {
    return out_->try_write(frame);
  } catch (const std::exception&) {
    return false;
  }
}

// Closing.

void Connection::start_closing(Close close) {
  if (own_close_) return;
  own_close_ = std::move(close);
  wake_all(changed_);
}

Task<> Connection::close_when_due() {
  co_await until([this] { return own_close_ || answer_; });
  if (!own_close_ && has_listener()) {
    std::ignore =
        co_await timeout(time_to_catch_up, until([this] { return own_close_.has_value(); }));
  }
  if (answer_) start_closing(*answer_);
  co_await await_peer(limits_.close_time, exchange_closes(),
                      "WebSocket: the peer did not answer the close");
}

Task<> Connection::exchange_closes() {
  const Result<> sent = co_await attempt(send_close());
  // Even if that failed, what the peer said before it left may still be there to read.
  co_await until([this] { return answer_.has_value(); });
  *sent;
}

Task<> Connection::send_close() {
  if (!std::exchange(close_is_queued_, true)) {
    const std::string frame = codec_.encode(*own_close_);
    co_await out_->write(frame);
  }
  co_await out_->flush();
}

void Connection::go_away() {
  if (own_close_ || answer_ || has_ended_) return;
  note_failure(cut_off());
  start_closing(server_stops());
}

Task<> Connection::leave() {
  if (has_ended_) co_return;
  const leat::detail::OnExit at_last([this] { end(); });
  note_failure(cut_off());
  start_closing(server_stops());
  std::ignore = co_await attempt(timeout(time_to_leave, send_close()));
}

void Connection::note_failure(Error failure) noexcept {
  if (!failure_) failure_ = std::move(failure);
}

void Connection::end() noexcept {
  has_ended_ = true;
  out_.reset();
  stream_.reset();
  wake_all(arrived_);
  wake_all(changed_);
}

}  // namespace leat::websocket::detail
