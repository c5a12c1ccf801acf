#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <leat/io/socket.hpp>
#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/runs_on.hpp>

namespace leat {

namespace detail {
std::size_t default_max_connections() noexcept;
}  // namespace detail

struct ServeOptions {
  /// While this many handlers run, further clients wait in the kernel's backlog. The default is
  /// the limit on descriptors, less a few for the rest of the program: a 64th, or at least 16.
  /// Set it lower if handlers open descriptors of their own.
  std::size_t max_connections = detail::default_max_connections();
  /// `RunsOn::loop` is the loop that serves. `RunsOn::all_loops` deals connections out in turn, and
  /// all loops call the one handler.
  RunsOn runs_on = RunsOn::loop;
};

namespace detail {

class ConnectionHandler {
 public:
  virtual ~ConnectionHandler() = default;
  virtual Task<> handle(Handle connection) = 0;
};

template <class S, class F>
class HandlerOf final : public ConnectionHandler {
  static_assert(std::is_invocable_v<F&, S> || std::is_invocable_v<F&, S&>,
                "serve takes a function of the connection: write "
                "[&](leat::TcpStream stream) -> leat::Task<> { ... }");

 public:
  explicit HandlerOf(F fn) : fn_(std::move(fn)) {}

  Task<> handle(Handle connection) override {
    // A handler that owns its stream needs no frame around it, which is much of an idle connection.
    if constexpr (requires(F& fn) {
                    { parameters_of(fn) } -> std::same_as<Types<S>>;
                    { fn(S()) } -> std::same_as<Task<>>;
                  }) {
      return fn_(S(std::move(connection)));
    } else {
      return lend(S(std::move(connection)));
    }
  }

 private:
  Task<> lend(S stream) {
    using Argument = std::conditional_t<std::is_invocable_v<F&, S>, S&&, S&>;
    using Value = typename Awaited<std::invoke_result_t<F&, Argument>>::type;
    co_await call_in_task<Value>(fn_, static_cast<Argument>(stream));
  }

  F fn_;
};

class Server;

std::shared_ptr<Server> make_server(Descriptor* listener);
Task<Result<>> serve(Server* server, ServeOptions options,
                     std::unique_ptr<ConnectionHandler> handler);
void shut_down(Server* server, Duration grace);

/// The calls that `TcpListener` and `UnixListener` share.
template <class S>
class Listener : public Socket<Resource> {
 public:
  /// Gives the next connection. At the descriptor limit it fails, where `serve` would wait.
  /// Cancellation: the connection is either delivered or still in the backlog.
  Accept<S> accept() [[clang::lifetimebound]] { return Accept<S>(descriptor()); }

  /// Runs `handler(stream)` as a task for each connection, until `shutdown` or `close`, and then
  /// waits for the handlers. `close` only stops the accepting, and leaves their input alone.
  ///
  /// A handler that fails is logged, and only its connection ends. Resets and other failures each
  /// get 100 lines a minute, and the rest are counted. When descriptors or the kernel's memory run
  /// out, clients wait in the backlog. A connection for which the process has no memory is closed.
  ///
  /// Input that comes after a handler has ended is discarded, so that a client which is still
  /// sending gets as far as reading the reply. That lasts until 2 s of silence, or 30 s in all.
  ///
  /// Fails with `Errc::misuse` if the listener is being served already.
  /// Cancellation: cancels the handlers, and waits for them.
  template <class F>
  Fallible<> serve(const ServeOptions& options, F handler) [[clang::lifetimebound]] {
    return Fallible(detail::serve(server_.get(), options,
                                  std::make_unique<HandlerOf<S, F>>(std::move(handler))));
  }
  /// The same, with the default options.
  template <class F>
  Fallible<> serve(F handler) [[clang::lifetimebound]] {
    return serve(ServeOptions{}, std::move(handler));
  }

  /// Stops accepting, for good. Handlers read what has arrived, and then their reads fail with
  /// `Errc::cut_off`, which `serve` does not log and `read_line` takes for the end. Those that are
  /// left after `grace` are cancelled. `serve` returns when none is left.
  /// While `serve` runs, this is safe from any thread.
  void shutdown(Delay grace) { shut_down(server_.get(), grace.length); }

 protected:
  explicit Listener(Handle handle)
      : Socket(std::move(handle)), server_(make_server(descriptor())) {}

 private:
  std::shared_ptr<Server> server_;
};

}  // namespace detail
}  // namespace leat
