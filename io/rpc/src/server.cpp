// Serves one connection. A plain function runs as its request is read, on arguments that borrow the
// input. A coroutine gets a task, and so does a reply for which the writer has no room.
//
// When there are too many tasks, or they hold too many bytes, reading pauses, which slows the peer
// down. But reading cannot pause while this end awaits replies: those may be behind further
// requests, and the tasks may need them in order to end. So then requests queue, up to
// `max_backlog`.

#include <exception>

#include <leat/rpc/server.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

#include "connection.hpp"

namespace leat::detail::rpc {

using leat::rpc::MethodError;

namespace {

/// About what a task's frames take, so that tiny requests count toward the backlog too.
constexpr std::size_t task_size = 1024;
/// One outsize reply should not set the size of the buffer for good.
constexpr std::size_t most_kept = std::size_t{64} * 1024;

Arguments arguments_of(const msgpack::object& list) noexcept {
  return {list.via.array.ptr, list.via.array.size};
}

/// What is kept of a request for answering it.
struct RequestInfo {
  Kind kind;
  std::uint32_t id;
  /// The method's name, once it is known to exist.
  std::string_view name;
};

class Service {
 public:
  Service(const Methods& methods, LogLimit& failures, Client& client, Connection& connection)
      : methods_(methods), failures_(failures), client_(client), connection_(connection) {}

  Task<> run();
  /// Returns once the peer has been idle for too long, or fails if it has left replies unread.
  Task<> watch_for_idleness();

 private:
  Task<> read_requests(Scope& scope);
  /// Returns once nobody is there to get the replies that are still owed.
  Task<> watch_for_departure();
  void shed(const Message& request);
  [[nodiscard]] const Method* find(const Message& request, RequestInfo& info) const;
  void answer_now(const Function* function, const Message& request, RequestInfo info, Scope& scope);
  Task<> answer_later(const Coroutine* coroutine, msgpack::object_handle arguments,
                      RequestInfo info, std::size_t size);
  Task<> send_later(Output reply, std::size_t size);
  void report_failure(const RequestInfo& info, Output& reply);
  void check_result(const RequestInfo& info, const Output& reply) const;

  /// Counts a new task that holds `bytes`, and gives the size that it is to `release`.
  std::size_t hold(std::size_t bytes) noexcept;
  void release(std::size_t size) noexcept;
  [[nodiscard]] bool is_full() const noexcept;
  Task<> wait_for_change();

  [[nodiscard]] bool is_busy() const noexcept { return methods_running_ + unstarted_ > 0; }
  void note_activity() noexcept;
  void restart_idle_time() noexcept;

  const Methods& methods_;
  LogLimit& failures_;
  Client& client_;
  Connection& connection_;
  const leat::rpc::Options& options_ = connection_.options();
  /// Set when a task ends or this end makes a call, since either may let a paused reading go on.
  Event may_read_again_;
  Connection::Served served_{connection_, may_read_again_};
  Semaphore running_{options_.max_in_flight, "its turn to answer an RPC call"};
  /// The tasks that answer requests or send replies, and those of them that have not run yet.
  std::size_t tasks_ = 0;
  std::size_t unstarted_ = 0;
  /// The bytes that those tasks hold.
  std::size_t backlog_ = 0;
  /// The bytes of coroutines' replies that wait for room in the writer.
  std::size_t unsent_ = 0;
  Event reply_sent_;
  std::size_t methods_running_ = 0;
  /// How many of the tasks are for notifications.
  std::size_t notifications_ = 0;
  Event may_have_left_;
  /// Empty unless idleness is watched for.
  std::optional<ProgressDeadline> idle_;
  /// Reused for the replies of plain functions.
  Output reply_;
};

/// For the exception that is being handled: whether its text is meant for the peer.
bool is_for_peer() noexcept {
  try {
    throw;
  } catch (const MethodError&) {
    return true;
  } catch (const leat::rpc::RemoteError&) {
    return true;
  } catch (...) {
    return false;
  }
}

/// For the exception that is being handled.
void Service::report_failure(const RequestInfo& info, Output& reply) {
  const std::string text = Error(std::current_exception()).message();
  const bool is_request = info.kind == Kind::request;
  if (is_request && is_for_peer()) return make_error_reply(reply, info.id, text);
  if (is_request) make_error_reply(reply, info.id, "the method failed");
  if (!failures_.admit()) return;
  log::warning("an RPC {} failed: {}{}{}", is_request ? "call" : "notification", info.name,
               info.name.empty() ? "" : ": ", text);
}

void Service::check_result(const RequestInfo& info, const Output& reply) const {
  try {
    if (info.kind == Kind::request) connection_.check_limits(reply);
  } catch (const std::system_error& error) {
    throw MethodError(error.what());
  }
}

Task<> Service::watch_for_departure() {
  // Whoever sends a notification need not stay for it.
  while (!connection_.ending() || notifications_ > 0) {
    may_have_left_.reset();
    co_await may_have_left_.wait();
  }
  co_await connection_.outlet().wait_until_peer_has_left();
}

Task<> Service::run() {
  // Under a shield, since the background task cannot start again until it has ended.
  co_await shield(connection_.stop_reading());
  co_await when_any(with_scope([this](Scope& scope) { return read_requests(scope); }),
                    connection_.watch_writer(), watch_for_departure());
  // What came before a fault in the input is still answered.
  const Result<> flushed = co_await attempt(connection_.writer().flush());
  if (connection_.ending().code() != Errc::closed) connection_.ending().raise();
  if (!flushed) flushed.failure().raise();
}

Task<> Service::watch_for_idleness() {
  ProgressDeadline& idle = idle_.emplace(options_.idle_time);
  connection_.outlet().on_progress([this] { note_activity(); });
  const OnExit stop_watching([this] { connection_.outlet().on_progress(nullptr); });
  do {
    restart_idle_time();
    co_await timeout(idle.limit(), sleep(Duration::max()));
  } while (is_busy() || !idle.limit().expired());
  const Timed<> flushed = co_await timeout(Duration::zero(), connection_.writer().flush());
  if (flushed.timed_out()) {
    fail(Errc::timed_out, "send to an RPC peer that reads nothing (idle_time)");
  }
}

Task<> Service::read_requests(Scope& scope) {
  while (!connection_.ending()) {
    co_await Checkpoint();
    const std::optional<Message> request = connection_.next_request();
    if (!request) {
      note_activity();
      if (connection_.ending()) break;
      if (connection_.mid_message()) {
        co_await connection_.receive_rest();
      } else {
        co_await Fallible(connection_.receive());
      }
      continue;
    }
    while (is_full() && !connection_.expects_replies()) co_await wait_for_change();
    if (backlog_ >= options_.max_backlog) {
      shed(*request);
      continue;
    }

    RequestInfo info{request->kind, request->id, {}};
    const Method* method = find(*request, info);
    if (const auto* coroutine = std::get_if<Coroutine>(method)) {
      const std::size_t size = hold(msgpack::aligned_zone_size(request->body));
      scope.spawn(&Service::answer_later, this, coroutine, msgpack::clone(request->body), info,
                  size);
      ++unstarted_;
      if (info.kind == Kind::notification) ++notifications_;
    } else {
      // Requests start in order, and a new task does not run until this one gives way.
      while (unstarted_ > 0) co_await yield();
      answer_now(std::get_if<Function>(method), *request, info, scope);
    }
  }
  may_have_left_.set();
}

void Service::shed(const Message& request) {
  make_error_reply(reply_, request.id, "overloaded: the requests that wait are past max_backlog");
  if (request.kind == Kind::request && connection_.writer().try_write(reply_.bytes)) return;
  // Nothing may be dropped unseen, and there is no other way to tell the peer.
  connection_.end({Errc::overloaded, "the RPC peer's messages are past max_backlog"});
  connection_.ending().raise();
}

/// Null unless the request names a method, and has a list of arguments.
const Method* Service::find(const Message& request, RequestInfo& info) const {
  // Peers from before MessagePack told text from bytes send either.
  const auto type = request.subject.type;
  if (type != msgpack::type::STR && type != msgpack::type::BIN) return nullptr;
  const auto found = methods_.find(request.subject.as<std::string_view>());
  if (found == methods_.end()) return nullptr;
  info.name = found->first;
  return request.body.type == msgpack::type::ARRAY ? &found->second : nullptr;
}

void Service::answer_now(const Function* function, const Message& request, RequestInfo info,
                         Scope& scope) {
  try {
    if (function == nullptr) {
      throw MethodError(info.name.empty() ? "there is no method " + describe(request.subject)
                                          : "the arguments are not an array");
    }
    start_reply(reply_, info.id);
    (*function)(client_, arguments_of(request.body), reply_);
    check_result(info, reply_);
  } catch (...) {
    report_failure(info, reply_);
  }
  if (info.kind == Kind::request && !connection_.writer().try_write(reply_.bytes)) {
    scope.spawn(&Service::send_later, this, reply_, hold(reply_.bytes.size()));
  }
  if (reply_.bytes.capacity() > most_kept) std::string().swap(reply_.bytes);
}

Task<> Service::answer_later(const Coroutine* coroutine, msgpack::object_handle arguments,
                             RequestInfo info, std::size_t size) {
  --unstarted_;
  const Semaphore::Permit permit = co_await running_.acquire();
  // Each result would be more memory that waits for the peer to read.
  while (unsent_ >= options_.max_backlog) {
    reply_sent_.reset();
    co_await reply_sent_.wait();
  }
  Output reply;
  ++methods_running_;
  try {
    start_reply(reply, info.id);
    co_await (*coroutine)(client_, arguments_of(arguments.get()), reply);
    check_result(info, reply);
  } catch (...) {
    report_failure(info, reply);
  }
  --methods_running_;
  note_activity();
  if (info.kind == Kind::request) {
    unsent_ += reply.bytes.size();
    co_await connection_.writer().write(reply.bytes);
    unsent_ -= reply.bytes.size();
    reply_sent_.set();
  } else if (--notifications_ == 0) {
    may_have_left_.set();
  }
  release(size);
}

Task<> Service::send_later(Output reply, std::size_t size) {
  co_await connection_.writer().write(reply.bytes);
  release(size);
}

// A task that fails or is cancelled releases nothing, since the service ends with it.
std::size_t Service::hold(std::size_t bytes) noexcept {
  ++tasks_;
  backlog_ += bytes + task_size;
  return bytes + task_size;
}

void Service::release(std::size_t size) noexcept {
  --tasks_;
  backlog_ -= size;
  note_activity();
  may_read_again_.set();
}

void Service::note_activity() noexcept {
  // The last method to end does it for all, so that a burst of calls moves the deadline once.
  if (idle_ && !is_busy()) restart_idle_time();
}

void Service::restart_idle_time() noexcept {
  idle_->restart();
  idle_->start(connection_.native_handle());
}

bool Service::is_full() const noexcept {
  return tasks_ >= options_.max_in_flight || backlog_ + unsent_ >= options_.max_backlog;
}

Task<> Service::wait_for_change() {
  note_activity();
  may_read_again_.reset();
  co_await may_read_again_.wait();
}

}  // namespace

void refuse_count(std::size_t expected, std::size_t given) {
  throw MethodError(fmt::format("wrong number of arguments: expected {}, got {}", expected, given));
}

void refuse_argument(std::size_t index, const msgpack::object& given) {
  throw MethodError(
      fmt::format("argument {}, {}, does not fit its type", index + 1, describe(given)));
}

void refuse_argument(std::size_t index, const MissingField& missing) {
  throw MethodError(fmt::format("argument {} lacks the field '{}'", index + 1, missing.name()));
}

}  // namespace leat::detail::rpc

namespace leat::rpc {

void Server::add(std::string name, detail::rpc::Method method) {
  const auto [place, added] = methods_.try_emplace(std::move(name), std::move(method));
  if (!added) detail::fail(leat::Errc::misuse, "bind a second method to the name " + place->first);
}

Task<> Server::serve(Client& client) const {
  detail::rpc::Service service(methods_, *failures_, client, client.connection());
  co_await service.run();
}

Task<> Server::serve_own(Client client) const {
  detail::rpc::Service service(methods_, *failures_, client, client.connection());
  co_await when_any(service.run(), service.watch_for_idleness());
}

}  // namespace leat::rpc
