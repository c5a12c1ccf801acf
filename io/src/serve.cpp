#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <variant>

#include <leat/io/listener.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/sleep.hpp>

#include "descriptor.hpp"
#include "linger.hpp"

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

/// No event says that a descriptor has become free.
constexpr Duration retry_interval = 10ms;

/// A stream that is nothing but its handle.
struct Bare {
  Handle handle;
  explicit Bare(Handle taken) noexcept : handle(std::move(taken)) {}
};

bool is_shortage(std::error_code code) noexcept {
  return code == std::errc::too_many_files_open || code == std::errc::no_buffer_space ||
         code == std::errc::too_many_files_open_in_system || code == std::errc::not_enough_memory;
}

/// Logs the exception that is being handled.
[[gnu::noinline]] void log_failure(const Address* peer) {
  log::warning("the handler of {} failed: {}", peer != nullptr ? peer->to_string() : "a connection",
               Error(std::current_exception()).message());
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
    Connection(Server& server, std::shared_ptr<OpenFile> socket);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    void end_input() const noexcept;

    const std::shared_ptr<OpenFile> file;

   private:
    Server& server_;
  };

  /// What lasts for one call of `serve`.
  struct Session {
    Session(Server& owner, const ServeOptions& options, ConnectionHandler& fn);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    Server& server;
    ConnectionHandler& handler;
    const bool spreads;
    /// Holds an item for each handler that runs.
    Channel<std::monostate> places;
  };

  Task<> accept_all(Session& session, Scope& scope);
  /// Null once the listener is closed.
  Task<Handle> accept_next();
  static Task<> attend(Session* session, Handle stream);
  /// Waits for `shut_down`, and then for its grace to pass.
  Task<> wind_down();
  /// Returns the grace.
  Duration end_inputs();
  void close_listener() noexcept;

  Descriptor* listener_;
  TimePoint next_warning_ = TimePoint::min();
  /// Closed by `shut_down`.
  Channel<std::monostate> stop_{0};

  std::mutex mutex_;
  List<Connection> connections_;
  std::optional<Duration> grace_;
  bool serving_ = false;
};

Server::Connection::Connection(Server& server, std::shared_ptr<OpenFile> socket)
    : file(std::move(socket)), server_(server) {
  const std::lock_guard guard(server_.mutex_);
  server_.connections_.push_back(*this);
  if (server_.grace_) end_input();
}

Server::Connection::~Connection() {
  const std::lock_guard guard(server_.mutex_);
  unlink();
}

void Server::Connection::end_input() const noexcept {
  // A peer that has ended its input by itself is not cut off, so its last line counts.
  pollfd entry{file->fd, POLLRDHUP, 0};
  if (poll(&entry, 1, 0) > 0) return;
  file->input_ended.store(true, std::memory_order_relaxed);
  ::shutdown(file->fd, SHUT_RD);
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
  for (std::size_t count = 0;; ++count) {
    co_await session.places.send(std::monostate());
    Handle stream = co_await accept_next();
    if (!stream) co_return;
    if (session.spreads) {
      scope.spawn_on(count % loop_count(), attend, &session, std::move(stream));
    } else {
      scope.spawn(attend, &session, std::move(stream));
    }
  }
}

Task<Handle> Server::accept_next() {
  while (true) {
    Result<Bare> accepted = co_await attempt(Accept<Bare>(listener_));
    if (accepted) co_return std::move(accepted->handle);
    if (accepted.error() == Errc::closed) co_return Handle();
    if (!is_shortage(accepted.error())) accepted.failure().raise();
    if (now() >= next_warning_) {
      log::warning("{}; clients wait until that passes", accepted.message());
      next_warning_ = now() + 1min;
    }
    co_await sleep(retry_interval);
  }
}

// This frame is a part of every idle connection, so what is large is in other functions.
Task<> Server::attend(Session* session, Handle stream) {
  const Connection connection(session->server, stream->file());
  const bool is_tcp = stream->kind == Descriptor::Kind::tcp;
  const Address peer = stream->address;
  try {
    co_await session->handler.handle(std::move(stream));
  } catch (...) {
    log_failure(is_tcp ? &peer : nullptr);
  }
  std::ignore = session->places.try_receive();
  // Otherwise the handler has passed the stream on, and it is still in use.
  if (connection.file.use_count() == 1) co_await linger(connection.file);
}

void Server::shut_down(Duration grace) {
  const std::lock_guard guard(mutex_);
  if (grace_) return;
  grace_ = grace;
  if (!serving_) close_listener();
  stop_.close();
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
