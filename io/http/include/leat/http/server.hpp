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
///
/// Pipelined requests of HTTP/1.1 are handled one at a time. Their responses leave in one send,
/// unless a handler waits, and then those before it go first. In HTTP/2 the requests of a
/// connection are handled side by side, on its loop.
///
/// No route runs for a request that is past one of the `Limits`, or that two servers might read
/// differently. It gets one of these, with the reason in the body:
///
/// - 400 for a length that is given twice in any way, a malformed chunk, and a Transfer-Encoding
///   that is in HTTP/1.0 or does not end with "chunked";
/// - 400 for a folded header or trailer, a space before a colon, a line that ends with LF alone,
///   and in HTTP/1.1 anything but one valid Host;
/// - 400 for a path that holds a NUL or a bad "%" or climbs above "/", a target with a "#", a URL
///   with no host, and "*" with another method than OPTIONS;
/// - 417 for an Expect other than "100-continue";
/// - 501 for CONNECT, and for another transfer coding before "chunked";
/// - 505 for a request line with another version than 1.0 or 1.1.
class Server {
 public:
  /// Fails with `Errc::misuse` if `handler` is empty, or a limit of HTTP/2's is 0. The server must
  /// outlive its connections.
  explicit Server(Handler handler, const Limits& limits = {});
  /// The same, and the router's middleware also sees the requests that the server refuses.
  explicit Server(Router router, const Limits& limits = {});
  /// The same for `std::ref(router)`, which must outlive the server.
  explicit Server(std::reference_wrapper<Router> router, const Limits& limits = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Serves the connections of a TCP or Unix listener until `shutdown`. With `RunsOn::all_loops` in
  /// `options`, every loop calls the handler.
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
  /// Await it on the loop that serves the listener, in place of the listener's own `shutdown`,
  /// which knows nothing of requests. Cancellation: the grace no longer ends.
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
