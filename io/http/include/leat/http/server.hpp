#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <leat/http/limits.hpp>
#include <leat/http/router.hpp>
#include <leat/io/any_stream.hpp>
#include <leat/io/listener.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::http {

namespace detail {
class Service;
}  // namespace detail

/// A server of HTTP/1.1 and HTTP/2, which it tells apart by a connection's first bytes. It may
/// serve on several loops at once, which all call the one handler.
class Server {
 public:
  /// Fails with `Errc::misuse` if `handler` is empty, or a limit of HTTP/2's is 0. The server must
  /// outlive its connections.
  explicit Server(Handler handler, const Limits& limits = {});
  /// The same, and the router's middleware also sees the requests that the server refuses.
  explicit Server(Router router, const Limits& limits = {});
  explicit Server(std::reference_wrapper<Router> router, const Limits& limits = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Serves the listener's connections until `shutdown`.
  /// Cancellation: cancels the handlers, and waits for them.
  template <Stream S>
  auto serve(leat::detail::Listener<S>& listener [[clang::lifetimebound]],
             const ServeOptions& options = {}) [[clang::lifetimebound]] {
    return listener.serve(options, [this](S stream) { return serve_stream(std::move(stream)); });
  }

  /// Answers the requests on one stream until either side ends the connection. A client
  /// that misbehaves or goes away is no failure. Borrows an lvalue, and owns an rvalue; either is
  /// closed if its client leaves while a handler runs.
  /// Cancellation: cancels the handler. Responses that have not been sent are dropped.
  template <Stream S>
  Task<> serve_stream(S&& stream) [[clang::lifetimebound]] {
    return serve_any(AnyStream(std::forward<S>(stream)));
  }

  /// Closes the listener and the idle connections. Requests that have begun to arrive are read and
  /// answered, and then their connections end; those that are left after `grace` are cancelled.
  /// Await it on the loop that serves the listener. Cancellation: the grace no longer ends.
  template <Stream S>
  Task<> shutdown(leat::detail::Listener<S>& listener [[clang::lifetimebound]],
                  leat::detail::Delay grace) [[clang::lifetimebound]] {
    const TimePoint end = grace.after(now());
    listener.close();
    co_await timeout(end, drain());
    listener.shutdown(end - now());
  }

  /// `shutdown` with no listener and no time limit: it returns when no connection is left.
  /// Cancellation: stops the wait, and the connections still wind down.
  Task<> drain() [[clang::lifetimebound]];

 private:
  Task<> serve_any(AnyStream stream);

  std::unique_ptr<detail::Service> service_;
};

}  // namespace leat::http
