#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <new>
#include <optional>
#include <variant>

#include <leat/io/detail/log_limit.hpp>
#include <leat/io/detail/polling.hpp>
#include <leat/io/detail/prepared.hpp>
#include <leat/io/format.hpp>
#include <leat/io/listener.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/sleep.hpp>

#include "descriptor.hpp"

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

/// No event says that a descriptor has become free.
constexpr Duration retry_interval = 10ms;

/// A stream that is nothing but its handle.
struct HandleOnly {
  Handle handle;
  explicit HandleOnly(Handle taken) noexcept : handle(std::move(taken)) {}
};

/// Whether an accept has failed because of the listener itself. Any other cause may pass: a
/// shortage, a firewall's refusal, or a failure of the connection that was next in the backlog.
bool listener_is_broken(std::error_code code) noexcept {
  return code == std::errc::invalid_argument || code == std::errc::bad_file_descriptor ||
         code == std::errc::not_a_socket || code == Errc::misuse;
}

}  // namespace

/// What `serve` and `shutdown` share.
class Server : public std::enable_shared_from_this<Server> {
 public:
  explicit Server(Descriptor* listener) noexcept : listener_(listener) {}

  Task<Result<>> serve(ServeOptions options, ConnectionHandler& handler);
  void shut_down(Duration grace);
  void forget_listener() noexcept { listener_ = nullptr; }

 private:
  /// Lists a socket for `end_inputs`, on whichever loop it is served.
  class Connection : public ListNode {
   public:
    Connection(Server& server, const std::shared_ptr<OpenFile>& socket);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    void end_input() const noexcept;

   private:
    std::weak_ptr<OpenFile> socket_;
    Server& server_;
  };

  /// What lasts for one call of `serve`.
  struct Session {
    Session(Server& owner, const ServeOptions& options, ConnectionHandler& fn);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    void spawn(Scope& scope, Handle stream);
    /// Logs the exception that is being handled.
    [[gnu::noinline]] void log_failure(const Address* peer) noexcept;

    Server& server;
    ConnectionHandler& handler;
    const bool spreads;
    /// Holds an item for each handler that runs.
    Channel<std::monostate> places;
    std::size_t spawned = 0;
    /// Two, so that clients which go away cannot crowd a handler's own faults out of the log.
    LogLimit resets{"connections lost under their handlers"};
    LogLimit failures{"failed handlers"};
  };

  Task<> accept_all(Session& session, Scope& scope);
  /// Fails unless `failure` is one that may pass.
  void note_failed_accept(const Error& failure);
  static Task<> run_handler(Session* session, Handle stream);
  /// Waits for `shut_down`, and then for its grace to pass.
  Task<> wind_down();
  /// Returns the grace.
  Duration end_inputs();
  void close_listener() noexcept;

  Descriptor* listener_;
  TimePoint next_warning_ = TimePoint::min();
  /// Closed by `shut_down`.
  Channel<std::monostate> stop_{0, "its listener's shutdown"};

  std::mutex mutex_;
  List<Connection> connections_;
  std::optional<Duration> grace_;
  bool serving_ = false;
};

Server::Connection::Connection(Server& server, const std::shared_ptr<OpenFile>& socket)
    : socket_(socket), server_(server) {
  socket->is_served = true;
  const std::lock_guard guard(server_.mutex_);
  server_.connections_.push_back(*this);
  if (server_.grace_) end_input();
}

Server::Connection::~Connection() {
  const std::lock_guard guard(server_.mutex_);
  unlink();
}

void Server::Connection::end_input() const noexcept {
  const std::shared_ptr<OpenFile> file = socket_.lock();
  if (!file) return;
  // A peer that has ended its input by itself is not cut off, so its last line counts.
  if (has_event(file->fd, POLLRDHUP)) return;
  if (file->leave_open_state(OpenFile::State::cut_off)) ::shutdown(file->fd, SHUT_RD);
}

Server::Session::Session(Server& owner, const ServeOptions& options, ConnectionHandler& fn)
    : server(owner),
      handler(fn),
      spreads(options.runs_on == RunsOn::all_loops),
      places(options.max_connections) {
  const std::lock_guard guard(server.mutex_);
  if (std::exchange(server.serving_, true)) {
    fail(Errc::misuse, "serve on a listener that is served already (see RunsOn::all_loops)");
  }
}

Server::Session::~Session() {
  const std::lock_guard guard(server.mutex_);
  server.serving_ = false;
}

void Server::Session::spawn(Scope& scope, Handle stream) {
  Task<> task = run_handler(this, std::move(stream));
  if (spreads) {
    scope.spawn_on(spawned++ % loop_count(), prepared, std::move(task));
  } else {
    scope.spawn(prepared, std::move(task));
  }
}

void Server::Session::log_failure(const Address* peer) noexcept {
  const Error error(std::current_exception());
  const std::error_code code = error.code();
  if (code == Errc::cut_off) return;
  const bool is_reset = code == std::errc::connection_reset || code == std::errc::broken_pipe;
  if (!(is_reset ? resets : failures).admit()) return;
  if (peer != nullptr) {
    log::warning("the handler of {} failed: {}", *peer, error.message());
  } else {
    log::warning("the handler of a connection failed: {}", error.message());
  }
}

Task<Result<>> Server::serve(ServeOptions options, ConnectionHandler& handler) {
  if (options.max_connections == 0) co_return Error(Errc::misuse, "serve: max_connections is 0");
  if (options.runs_on == RunsOn::threads) {
    co_return Error(Errc::misuse, "serve: handlers run on RunsOn::loop or RunsOn::all_loops");
  }
  if (stop_.closed()) co_return {};
  if (listener_ == nullptr || listener_->closed()) co_return Error(Errc::closed, "serve");

  Session session(*this, options, handler);
  const auto outcome =
      co_await attempt(when_any(with_scope([&](Scope& scope) {
                                  return when_any(stop_.receive(), accept_all(session, scope));
                                }),
                                wind_down()));
  // `shutdown` may have come while this was being cancelled.
  if (stop_.closed()) close_listener();
  co_return outcome.failure();
}

Task<> Server::wind_down() {
  co_await stop_.receive();
  close_listener();
  co_await sleep(end_inputs());
}

void Server::close_listener() noexcept {
  if (listener_ != nullptr) listener_->close();
}

Duration Server::end_inputs() {
  const std::lock_guard guard(mutex_);
  for (const Connection& connection : connections_) connection.end_input();
  return *grace_;
}

Task<> Server::accept_all(Session& session, Scope& scope) {
  for (bool has_place = false;;) {
    Error failure;
    try {
      if (!has_place) co_await session.places.send(std::monostate());
      has_place = true;
      Result<HandleOnly> accepted = co_await attempt(Accept<HandleOnly>(listener_));
      if (accepted) {
        session.spawn(scope, std::move(accepted->handle));
        has_place = false;
        continue;
      }
      failure = accepted.failure();
    } catch (const std::bad_alloc&) {
      failure = Error(std::current_exception());
    }
    if (failure.code() == Errc::closed) co_return;
    note_failed_accept(failure);
    co_await sleep(retry_interval);
  }
}

void Server::note_failed_accept(const Error& failure) {
  if (listener_is_broken(failure.code())) failure.raise();
  if (now() < next_warning_) return;
  log::warning("{}; clients wait until that passes", failure.message());
  next_warning_ = now() + 1min;
}

// This frame is a part of every idle connection, so what is large is in other functions.
Task<> Server::run_handler(Session* session, Handle stream) {
  const Connection connection(session->server, stream->file());
  const bool is_tcp = stream->kind == Descriptor::Kind::tcp;
  const Address peer = stream->address;
  try {
    co_await session->handler.handle(std::move(stream));
  } catch (...) {
    session->log_failure(is_tcp ? &peer : nullptr);
  }
  std::ignore = session->places.try_receive();
}

void Server::shut_down(Duration grace) {
  const std::lock_guard guard(mutex_);
  if (grace_) return;
  grace_ = grace;
  if (!serving_) close_listener();
  stop_.close();
}

std::size_t default_max_connections() noexcept {
  rlimit limit{.rlim_cur = 1024, .rlim_max = 0};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t all = limit.rlim_cur;
  const std::size_t reserve = std::max<std::size_t>(all / 64, 16);
  return all - std::min(reserve, all / 2);
}

std::shared_ptr<Server> make_server(Descriptor* listener) {
  // `serve` may outlive the listener, so it does not share this pointer but takes its own.
  const auto server = std::make_shared<Server>(listener);
  return {server.get(), [server](Server* /*same*/) { server->forget_listener(); }};
}

Task<Result<>> serve(Server* server, ServeOptions options,
                     std::unique_ptr<ConnectionHandler> handler) {
  if (server == nullptr) co_return Error(Errc::closed, "serve on a listener that was moved from");
  const std::shared_ptr<Server> kept = server->shared_from_this();
  co_return co_await server->serve(options, *handler);
}

void shut_down(Server* server, Duration grace) {
  if (server != nullptr) server->shut_down(grace);
}

}  // namespace leat::detail
