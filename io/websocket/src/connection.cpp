#include "connection.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/unwinding.hpp>
#include <leat/runtime/when.hpp>

#include "await_peer.hpp"
#include "prefetch.hpp"
#include "utf8.hpp"

namespace leat::websocket::detail {
namespace {

using namespace std::chrono_literals;

/// How long the answer to a close waits for the user to reply to the messages before it.
constexpr Duration time_to_catch_up = 1s;
constexpr Duration time_to_leave = 100ms;

/// Yields, and then wakes `waiters`, so that they run straight after this task has gone on.
///
/// A busy loop runs the readers of all its connections before any task that they wake. If each
/// made its message at once, all those messages would be in memory together, and out of the cache
/// by the time they were used. This way one message is made, used and freed before the next.
class YieldAheadOf final : public leat::detail::Operation<YieldAheadOf> {
 public:
  explicit YieldAheadOf(Condition& waiters) noexcept : waiters_(waiters) {}

  bool begin() noexcept {
    const bool is_done = yield().begin();
    waiters_.notify_all();
    return is_done;
  }

 private:
  Condition& waiters_;
};

/// For fewer bytes than this, the yield costs more than it saves.
constexpr std::size_t least_worth_a_yield = 1024;

}  // namespace

void check(const Limits& limits) {
  if (std::min({limits.ping_interval, limits.pong_time, limits.close_time}) <= Duration::zero()) {
    leat::detail::fail(Errc::misuse, "WebSocket: times must be positive; Duration::max() is never");
  }
}

Connection::Connection(AnyStream& stream, const Limits& limits, std::string subprotocol,
                       std::shared_ptr<SharedMemory> memory)
    : role_(Role::server),
      stream_(std::shared_ptr<void>(), &stream),
      inbox_(std::move(memory)),
      codec_(role_, limits.message_size),
      limits_(limits),
      subprotocol_(std::move(subprotocol)) {}

Connection::Connection(AnyStream&& stream, const Limits& limits, std::string subprotocol)
    : role_(Role::client),
      stream_(std::make_shared<AnyStream>(std::move(stream))),
      inbox_(nullptr),
      codec_(role_, limits.message_size),
      limits_(limits),
      subprotocol_(std::move(subprotocol)) {}

Task<> Connection::run() {
  const int socket = stream_->native_handle();
  const auto ran = co_await attempt(
      when_any(when_all(read_frames(), heartbeat_.run(socket, limits_)), close_when_due()));
  if (!ran) {
    // A peer that has closed has said all that it had to, and need not wait for the answer.
    if (!peer_close()) closing_.note_failure(ran.failure());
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
  user_listens_ = true;
  co_await leat::detail::Checkpoint();
  while (inbox_.empty() && !closing_.input_is_over() && !has_ended_) co_await arrived_.wait();

  if (!inbox_.empty()) {
    if (inbox_.is_full() || has_ended_) changed_.notify_all();
    co_return inbox_.pop();
  }
  closing_.begin_to_answer();
  if (closing_.failure()) closing_.failure().raise();
  if (has_dropped_messages_) {
    leat::detail::fail(Errc::lagged, "WebSocket: messages that came during the close were dropped");
  }
  co_return std::nullopt;
}

Task<> Connection::send(std::string_view data, bool is_binary) {
  check_loop();
  const auto self = shared_from_this();
  co_await leat::detail::Checkpoint();
  if (closing_.has_begun() || has_ended_) refuse_to_send();
  if (!is_binary && !is_utf8(data)) {
    leat::detail::fail(Errc::malformed, "WebSocket: text must be UTF-8; send it as binary");
  }
  const Opcode opcode = is_binary ? Opcode::binary : Opcode::text;
  if (out_.try_send(opcode, data)) co_return;
  const bool is_queued = co_await out_.send(opcode, data);
  if (!is_queued) refuse_to_send();
}

void Connection::refuse_to_send() {
  if (closing_.failure()) closing_.failure().raise();
  if (!refusal_to_send_) refusal_to_send_ = out_.failure();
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
  closing_.begin(std::move(close));
  co_await wait_closed();
  if (closing_.failure()) closing_.failure().raise();
}

Task<> Connection::wait_closed() {
  check_loop();
  const auto self = shared_from_this();
  user_listens_ = true;
  co_await wait_for_end();
}

Task<> Connection::wait_for_end() {
  return changed_.until([this] { return has_ended_; });
}

void Connection::abandon() noexcept {
  if (role_ == Role::server || background_.has_ended()) return;
  const bool is_here = background_.runs_here();
  if (is_here) out_.log_losses();
  if (is_here && !failed_or_cancelled()) {
    try {
      closing_.begin(Close());
      // Now, since the loop may be about to end.
      closing_.send_now();
      return;
    } catch (const std::exception&) {
      // With no memory for a close, the connection is dropped.
    }
  }
  background_.stop_now(false);
  if (is_here) {
    closing_.note_failure(Error(Errc::closed, "WebSocket: the socket was destroyed"));
    end();
  }
}

bool Connection::has_thrown(const std::exception_ptr& exception) const noexcept {
  return exception == closing_.failure().exception() || exception == refusal_to_send_.exception();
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
  while (!closing_.input_is_over()) {
    if (inbox_.is_full() && !closing_.has_begun()) co_await wait_for_room();
    const Result<Buffer> bytes = co_await attempt(stream_->receive());
    if (!bytes && bytes.error() == Errc::cut_off) {
      closing_.note_cut_off();
    } else if (bytes->empty()) {
      leat::detail::fail(Errc::truncated, "WebSocket: the connection ended without a close");
    } else {
      if (bytes->size() >= least_worth_a_yield) co_await YieldAheadOf(arrived_);
      // With many connections this state has left the cache. Its misses overlap if they start now.
      prefetch(*this);
      out_.prefetch();
      heartbeat_.note_input();
      take_bytes(bytes->view());
    }
  }
  arrived_.notify_all();
}

Task<> Connection::wait_for_room() {
  heartbeat_.note_reading_paused(true);
  // The peer's close is behind its messages, so once this end closes, it reads on.
  co_await changed_.until([this] { return !inbox_.is_full() || closing_.has_begun(); });
  heartbeat_.note_reading_paused(false);
}

void Connection::take_bytes(std::string_view bytes) {
  while (std::optional<Incoming> incoming = codec_.decode(bytes)) {
    std::visit([this](auto& each) { take(std::move(each)); }, *incoming);
    if (closing_.input_is_over()) return;
  }
  if (!inbox_.charge(codec_.partial_size())) {
    take(Violation{Close::try_again_later, Errc::overloaded, "there is no room for the message"});
  }
}

void Connection::take(Message message) {
  // Reading goes on during a close even if nobody receives, so memory needs another bound then.
  if (closing_.has_begun() && inbox_.is_full() && inbox_.weight() > limits_.message_size) {
    has_dropped_messages_ = true;
  }
  if (has_dropped_messages_) return;
  inbox_.push(std::move(message));
  arrived_.notify_all();
}

void Connection::take(const Ping& ping) {
  take(NoData());
  if (!closing_.input_is_over()) out_.send_pong(ping.payload);
}

void Connection::take(NoData /*frame*/) {
  if (const TimePoint time = now(); time - second_began_ >= 1s) {
    second_began_ = time;
    frames_without_data_ = 0;
  }
  if (++frames_without_data_ > limits_.control_rate) {
    take(Violation{Close::policy_violation, Errc::too_large,
                   "too many pings, pongs or empty fragments"});
  }
}

// Ending.

Task<> Connection::close_when_due() {
  const auto has_begun = [this] { return closing_.has_begun(); };
  co_await changed_.until([&] { return has_begun() || closing_.input_is_over(); });
  heartbeat_.stop();
  if (!has_begun() && user_may_listen()) {
    std::ignore = co_await timeout(time_to_catch_up, changed_.until(has_begun));
  }
  closing_.begin_to_answer();
  co_await await_peer(stream_->native_handle(), limits_.close_time, closing_.exchange(),
                      "WebSocket: the peer did not answer the close");
}

void Connection::go_away() {
  if (closing_.has_begun() || closing_.input_is_over() || has_ended_) return;
  closing_.begin_to_go_away();
}

Task<> Connection::leave() {
  if (has_ended_) co_return;
  const leat::detail::OnExit at_last([this] { end(); });
  closing_.begin_to_go_away();
  std::ignore = co_await attempt(timeout(time_to_leave, closing_.send()));
}

void Connection::end() noexcept {
  has_ended_ = true;
  out_.stop();
  stream_.reset();
  arrived_.notify_all();
  changed_.notify_all();
}

}  // namespace leat::websocket::detail
