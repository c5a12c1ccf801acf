#include "connection.hpp"

#include <algorithm>
#include <exception>

#include <leat/rpc/error.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail::rpc {
namespace {

/// What an idle connection keeps for decoding: enough for a message of some forty values.
constexpr std::size_t zone_size = 1024;

}  // namespace

/// A task that waits for a reply, or for the connection's end.
struct Connection::Waiter : ListNode {
  explicit Waiter(Connection& owner) noexcept : connection(owner) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  ~Waiter() {
    if (linked()) unlink();
  }

  void finish(Error outcome) noexcept {
    error = std::move(outcome);
    done = true;
    if (linked()) unlink();
    wakeup.set();
  }

  Connection& connection;
  Event wakeup;
  Error error;
  bool done = false;
};

struct Connection::Call : Waiter {
  Call(Connection& owner, Output& message, Receiver& destination)
      : Waiter(owner), request(message), receiver(destination) {
    connection.calls_.add(*this);
    set_id(request, id);
    if (connection.server_ != nullptr) connection.server_->set();
  }
  ~Call() { connection.calls_.take(id); }

  [[nodiscard]] Error accept(const Message& reply) const {
    if (!reply.subject.is_nil()) {
      const leat::rpc::RemoteError remote(method_of(request), reply.subject);
      return Error(std::make_exception_ptr(remote));
    }
    try {
      receiver.accept(reply.body);
      return {};
    } catch (const MissingField& missing) {
      return {Errc::malformed, fmt::format("call {}: the result lacks the field '{}'",
                                           method_of(request), missing.name())};
    } catch (const msgpack::type_error&) {
      return {Errc::malformed, fmt::format("call {}: the result, {}, does not fit its type",
                                           method_of(request), describe(reply.body))};
    } catch (...) {
      return Error(std::current_exception());
    }
  }

  Output& request;
  Receiver& receiver;
  std::uint32_t id = 0;
};

Connection::Served::Served(Connection& connection, Event& call_started) : connection_(connection) {
  connection_.check_loop();
  if (connection_.server_ != nullptr) fail(Errc::misuse, "serve one rpc::Client twice at once");
  connection_.server_ = &call_started;
}

Connection::Served::~Served() {
  connection_.server_ = nullptr;
  try {
    connection_.start_reading();
  } catch (const std::bad_alloc&) {
    connection_.end(Error(std::current_exception()));
  }
}

Connection::Connection(AnyStream stream, const leat::rpc::Options& options)
    : stream_(std::move(stream)), options_(options), zone_(zone_size) {
  if (options.max_in_flight == 0 || options.max_backlog == 0) {
    fail(Errc::misuse, "rpc::Options: max_in_flight and max_backlog must be at least 1");
  }
}

Task<Result<>> Connection::call(Output& request, Receiver& receiver) {
  const Semaphore::Permit permit = co_await room_.acquire();
  check_loop();
  if (!is_read_here()) co_await read_here();
  if (ending_) co_return ending_;
  Call call(*this, request, receiver);
  Result<bool> sent = try_send(request);
  if (!sent) co_return sent.failure();
  if (!*sent) {
    const Result<> written =
        co_await send_unless_ended(writer().write(request.bytes), Reply::needed);
    if (!written) co_return written;
  }
  co_await wait(call);
  co_return call.error;
}

Task<Result<>> Connection::notify(Output message) {
  co_await Checkpoint();
  check_loop();
  if (!is_read_here()) co_await read_here();
  Result<bool> sent = try_send(message);
  if (!sent) co_return sent.failure();
  if (*sent) co_return {};
  co_return co_await send_unless_ended(writer().write(message.bytes), Reply::none);
}

Task<Result<>> Connection::flush() {
  check_loop();
  if (!is_read_here()) co_await read_here();
  co_return co_await send_unless_ended(writer().flush(), Reply::none);
}

void Connection::check_limits(const Output& message) const {
  // Each value and each level takes a byte at least.
  const auto surely_safe =
      std::min({options_.max_message, options_.max_values, options_.max_depth});
  if (message.bytes.size() > surely_safe) Framer(options_).measure(message.bytes);
}

Result<bool> Connection::try_send(const Output& message) {
  try {
    check_limits(message);
    return writer().try_write(message.bytes);
  } catch (const std::system_error&) {
    return Error(std::current_exception());
  }
}

Task<Result<>> Connection::send_unless_ended(Post post, Reply reply) {
  const auto wait_for_end = [this, reply]() -> Task<> {
    Waiter waiter(*this);
    co_await wait(waiter);
    if (reply == Reply::needed || ending_.code() != Errc::closed) co_return;
    // A peer that has only finished writing may still read, so the write alone decides.
    waiter.wakeup.reset();
    co_await waiter.wakeup.wait();
  };
  const auto [posted, ended] = co_await when_any(attempt(std::move(post)), wait_for_end);
  if (posted) co_return *posted;
  co_return ending_;
}

Task<> Connection::wait(Waiter& waiter) {
  if (waiter.done) co_return;
  waiters_.push_back(waiter);
  if (ending_) waiter.finish(ending_);
  co_await waiter.wakeup.wait();
}

void Connection::start_reading() {
  if (server_ != nullptr || !background_.has_ended() || ending_) return;
  background_.start(read_in_background(), shared_from_this());
}

Task<> Connection::read_here() {
  // Another caller may have done this meanwhile.
  while (!is_read_here() && !background_.has_ended()) co_await background_.stop();
  start_reading();
}

void Connection::close() noexcept {
  if (background_.stop_now(!stream_.owns_stream())) writer_.reset();
}

Task<> Connection::read_in_background() {
  try {
    co_await when_any(read_unserved(), watch_writer());
  } catch (const std::bad_alloc&) {
    end(Error(std::current_exception()));
  }
}

Task<> Connection::read_unserved() {
  while (!ending_) {
    // Input that came as this was cancelled is for whoever reads next.
    co_await Checkpoint();
    while (const std::optional<Message> request = next_request()) refuse_unserved(*request);
    // A failure has been given to every waiter.
    if (!ending_) std::ignore = co_await receive();
  }
}

void Connection::refuse_unserved(const Message& request) {
  if (request.kind == Kind::notification) {
    log::info("an rpc::Client that nobody serves got the notification {}",
              describe(request.subject));
    return;
  }
  Output reply;
  make_error_reply(reply, request.id, "this end serves no methods");
  Result<bool> sent = try_send(reply);
  if (sent && !*sent) end({Errc::overloaded, "no room to refuse the RPC peer's requests"});
}

std::optional<Message> Connection::next_request() noexcept try {
  while (!ending_) {
    zone_.clear();
    const std::size_t size = framer_.measure(reader_.buffered());
    if (size == 0) break;
    const Message message = decode_message(reader_.buffered().substr(0, size), zone_);
    reader_.consume(size);
    progress_.restart();
    if (message.kind != Kind::response) return message;
    // A reply without a call is for one that was cancelled.
    if (Call* call = calls_.take(message.id)) call->finish(call->accept(message));
  }
  return std::nullopt;
} catch (...) {
  end(Error(std::current_exception()));
  return std::nullopt;
}

Task<Result<>> Connection::receive() {
  const Result<bool> more = co_await attempt(reader_.fill());
  if (!more) {
    end(more.failure());
    co_return ending_;
  }
  if (*more) co_return {};
  if (reader_.buffered().empty()) {
    end({Errc::closed, "the RPC peer has ended the connection"});
  } else {
    end({Errc::truncated, "read an RPC message"});
  }
  co_return {};
}

Task<> Connection::receive_rest() {
  const std::size_t before = reader_.buffered().size();
  {
    const auto waiting = progress_.waiting();
    const Timed<> outcome = co_await timeout(progress_.limit(), Fallible(receive()));
    if (outcome.timed_out()) {
      end({Errc::timed_out, "read the rest of an RPC message (transfer_time)"});
    }
  }
  progress_.count(reader_.buffered().size() - before);
}

Task<> Connection::watch_writer() {
  const Result<> result = co_await attempt(writer().failure());
  const std::error_code code = result.error();
  // What a peer has sent before it went is still to be read, and then its end. No end comes if it
  // has only stopped reading.
  if (code == std::errc::broken_pipe || code == std::errc::connection_reset ||
      code == Errc::closed) {
    co_await sleep(options_.transfer_time);
  }
  if (!ending_ || ending_.code() == Errc::closed) end(result.failure());
}

void Connection::end(Error cause) noexcept {
  ending_ = std::move(cause);
  while (!waiters_.empty()) waiters_.front().finish(ending_);
}

}  // namespace leat::detail::rpc
