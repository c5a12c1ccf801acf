#include "session.hpp"

#include <netinet/tcp.h>

#include <algorithm>
#include <exception>

#include <fmt/format.h>

#include <leat/runtime/shield.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

#include "last_records.hpp"

namespace leat::detail::tls {
namespace {

constexpr std::string_view handshaking = "TLS handshake with";
constexpr std::string_view reading = "TLS read from";
constexpr std::string_view writing = "TLS write to";

/// How much of a write is encrypted ahead of sending, which bounds the memory that it takes.
constexpr std::size_t slice_size = std::size_t{64} * 1024;

/// Where `read` puts the bytes.
struct CallersRoom {
  using Value = std::size_t;

  [[nodiscard]] bool is_empty() const noexcept { return room.empty(); }
  [[nodiscard]] Value fill(Engine& engine) const { return engine.decrypt(room); }

  std::span<char> room;
};

/// Where `receive` puts them.
struct FreshBuffer {
  using Value = Buffer;

  static bool is_empty() noexcept { return false; }
  static Value fill(Engine& engine) {
    Block block = take_block();
    if (!block) throw std::bad_alloc();
    const std::size_t size = engine.decrypt({block.get(), block_size});
    return {std::move(block), size};
  }
};

bool holds_bytes(std::size_t size) noexcept {
  return size > 0;
}

bool holds_bytes(const Buffer& buffer) noexcept {
  return !buffer.empty();
}

void acknowledge_now(int socket) noexcept {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on));
}

}  // namespace

Error not_open() {
  return {Errc::closed, "use a tls::Stream that was moved from, or never connected"};
}

Session::Session(std::shared_ptr<const Context> context, AnyStream transport, std::string host)
    : engine_(std::move(context)),
      transport_(std::move(transport)),
      host_(std::move(host)),
      peer_(transport_.peer_address()) {}

Task<Result<leat::tls::Stream>> Session::handshake(Pointer self) {
  if (!self->is_server() && !self->engine_.expect_host(self->host_)) {
    co_return Error(Errc::misuse, fmt::format("{} {:?} (that is not a host name or an IP address)",
                                              handshaking, self->host_));
  }
  const Duration limit = self->engine_.limits().handshake_time;
  const Timed<Result<>> outcome = co_await timeout(limit, self->exchange_handshake());
  if (outcome.timed_out()) co_return self->error(Errc::timed_out, handshaking);
  if (outcome.value()) co_return leat::tls::Stream(std::move(self));
  if (self->engine_.fault()) co_await self->send_alert();
  co_return outcome.value().failure();
}

Task<Result<>> Session::exchange_handshake() {
  // A client that says nothing should not cost the server OpenSSL's buffers.
  while ((is_server() && !engine_.has_input()) || !engine_.advance_handshake()) {
    if (engine_.peer_has_ended() || cut_off()) co_return error(Errc::truncated, handshaking);
    if (Error failure = read_failure(handshaking)) co_return failure;
    if (Result<> sent = co_await flush(); !sent) co_return sent;
    Result<Buffer> input = co_await attempt(transport_.receive());
    if (Error failure = take(std::move(input))) co_return failure;
  }
  if (!is_server() || SSL_version(native()) < TLS1_3_VERSION) co_return co_await flush();

  // What is left is session tickets, which go with the first write. Sent now, they could block
  // against the client's first write, or reset a client that only writes and closes. With no reply
  // to carry an acknowledgement, though, Nagle's algorithm would hold that first write back.
  if (!engine_.has_input() && peer_) acknowledge_now(native_handle());
  co_return {};
}

Error Session::take(Result<Buffer> input) noexcept {
  if (input.error() == Errc::cut_off) {
    input_ = Input::cut_off;
  } else if (!input) {
    return input.failure();
  } else if (!input->empty()) {
    engine_.feed(*std::move(input));
  } else if (!closed_) {
    input_ = Input::dropped;
  }
  input_came_.set();
  return {};
}

template <class Room>
Task<Result<typename Room::Value>> Session::read_into(Pointer self, Room room) {
  using Value = typename Room::Value;
  if (!self) co_return not_open();
  Engine& engine = self->engine_;
  const ActiveOperation active(*self);
  const Mutex::Guard turn = co_await self->reading_.lock();
  while (true) {
    if (!self->closed_ && engine.has_input()) {
      const std::size_t output_before = engine.output_size();
      Value value = room.fill(engine);
      if (engine.output_size() > output_before) [[unlikely]] {
        co_await self->send_alert();
      }
      if (holds_bytes(value)) {
        self->has_read_ = true;
        co_return std::move(value);
      }
    }
    if (Error failure = self->read_failure(reading)) co_return failure;
    if (engine.peer_has_ended() || room.is_empty()) co_return Value();
    Result<Buffer> input = co_await attempt(self->transport_.receive());
    if (Error failure = self->take(std::move(input))) co_return failure;
  }
}

Task<Result<std::size_t>> Session::read(Pointer self, std::span<char> room) {
  return read_into(std::move(self), CallersRoom{room});
}

Task<Result<Buffer>> Session::receive(Pointer self) {
  return read_into(std::move(self), FreshBuffer());
}

Task<Result<>> Session::write(Pointer self, std::span<const char> bytes) {
  if (!self) co_return not_open();
  const ActiveOperation active(*self);
  const Mutex::Guard turn = co_await self->writing_.lock();
  if (Error failure = self->write_failure()) co_return failure;
  while (!bytes.empty()) {
    if (self->engine_.is_mid_message()) [[unlikely]] {
      if (Result<> read = co_await self->finish_message(); !read) co_return read;
    }
    const std::size_t size = std::min(bytes.size(), slice_size);
    self->engine_.encrypt(bytes.first(size));
    if (Error failure = self->write_failure()) co_return failure;
    if (Result<> sent = co_await self->flush(); !sent) co_return sent;
    bytes = bytes.subspan(size);
  }
  co_return {};
}

Task<Result<>> Session::finish_message() {
  const auto receive_more = [this]() -> Task<Result<>> {
    const Mutex::Guard turn = co_await reading_.lock();
    if (closed_ || engine_.has_input() || !engine_.is_mid_message()) co_return {};
    Result<Buffer> input = co_await attempt(transport_.receive());
    co_return take(std::move(input));
  };
  while (engine_.is_mid_message() && !engine_.advance_handshake()) {
    if (Error failure = read_failure(writing)) co_return failure;
    if (engine_.peer_has_ended()) co_return error(Errc::truncated, writing);
    // A task that is reading keeps its turn until it has something for its own caller.
    input_came_.reset();
    const auto outcomes = co_await when_any(input_came_.wait(), receive_more);
    if (const auto& received = std::get<1>(outcomes); received && !*received) co_return *received;
  }
  co_return {};
}

Task<Result<>> Session::flush() {
  // A reader may add an alert meanwhile.
  while (engine_.output_size() > 0) {
    if (closed_) co_return write_failure();
    // It stays so unless the end is reached, which covers cancellation too.
    const Output before = std::exchange(output_, Output::torn);
    const std::string records = engine_.take_output();
    const Result<> sent = co_await attempt(transport_.write(records));
    if (!sent) co_return send_error_ = sent.failure();
    output_ = before;
  }
  co_return {};
}

Task<> Session::send_alert() {
  const auto send = [this]() -> Task<> {
    const Mutex::Guard turn = co_await writing_.lock();
    if (output_ == Output::open) std::ignore = co_await flush();
    engine_.take_output();
  };
  // Under a shield, so that a read which times out neither tears the output nor loses its bytes.
  const Timed<> outcome = co_await shield(timeout(engine_.limits().close_time, send));
  // A peer that provokes alerts and takes none would otherwise fill memory with them.
  if (outcome.timed_out() && !engine_.fault()) abort();
}

Task<Result<>> Session::shutdown_write(Pointer self) {
  if (!self) co_return not_open();
  const Timed<Result<>> outcome =
      co_await timeout(self->engine_.limits().close_time, self->end_output());
  if (outcome.timed_out()) co_return self->error(Errc::timed_out, "TLS shutdown with");
  co_return outcome.value();
}

Task<Result<>> Session::end_output() {
  const ActiveOperation active(*this);
  const Mutex::Guard turn = co_await writing_.lock();
  if (output_ == Output::ended) co_return {};
  if (Error failure = write_failure()) co_return failure;
  if (Result<> read = co_await finish_message(); !read) co_return read;
  engine_.end_output();
  if (Error failure = write_failure()) co_return failure;
  output_ = Output::ended;
  co_return co_await flush();
}

Task<> Session::close(Pointer self) {
  if (!self) co_return;
  struct AbortAtExit {
    ~AbortAtExit() { session.abort(); }
    Session& session;
  } const guard{*self};

  const auto tell_peer = [&]() -> Task<> {
    // The peer will never answer what it has not been told.
    if (const Result<> sent = co_await self->end_output(); !sent) self->abort();
  };
  // Side by side, since the peer may be unable to read until its own write is taken.
  const auto await_answer = [&]() -> Task<> {
    while (true) {
      const Result<Buffer> input = co_await receive(self);
      if (!input || input->empty()) co_return;
    }
  };
  co_await timeout(self->engine_.limits().close_time, when_all(tell_peer, await_answer));
}

void Session::abort() noexcept {
  if (!std::exchange(closed_, true)) transport_.close();
}

void Session::leave() noexcept {
  if (active_operations_ > 0) return abort();
  if (std::exchange(closed_, true)) return;
  // It goes now, and so learns why, though an operation that has not started may keep the session.
  AnyStream transport = std::move(transport_);
  // A task that stops half way has not said all that it meant to.
  if (failed_or_cancelled() || output_ != Output::open || this_thread.home == nullptr) return;
  try {
    engine_.end_output();
    if (engine_.fault()) return;
    const bool may_have_tickets_unread = !is_server() && !has_read_ && !engine_.peer_has_ended();
    send_last_records(std::move(transport), engine_.take_output(),
                      may_have_tickets_unread ? engine_.limits().close_time : Duration::zero());
  } catch (const std::bad_alloc&) {
    // The peer sees a drop.
  }
}

int Session::native_handle() const noexcept {
  return closed_ ? -1 : transport_.native_handle();
}

Error Session::read_failure(std::string_view call) const {
  if (closed_) return error(Errc::closed, call);
  if (const Fault& fault = engine_.fault()) return error(fault.code, call, fault.why);
  if (cut_off() && !engine_.peer_has_ended()) return error(Errc::cut_off, call);
  if (input_ == Input::dropped) {
    return error(Errc::truncated, call, "the connection ended without a TLS close");
  }
  return {};
}

Error Session::write_failure() const {
  if (closed_) return error(Errc::closed, writing);
  if (const Fault& fault = engine_.fault()) return error(fault.code, writing, fault.why);
  if (output_ == Output::open) return {};
  if (send_error_) return send_error_;
  if (output_ == Output::ended) return error({EPIPE, std::system_category()}, writing);
  return error(Errc::closed, writing, "an earlier write stopped part of the way");
}

Error Session::error(std::error_code code, std::string_view call, std::string_view why) const {
  std::string peer = host_;
  if (peer.empty()) peer = peer_ ? peer_->to_string() : "a client";
  if (why.empty()) return {code, fmt::format("{} {}", call, peer)};
  return {code, fmt::format("{} {} ({})", call, peer, why)};
}

}  // namespace leat::detail::tls
