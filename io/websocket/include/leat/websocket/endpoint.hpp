#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <leat/http/request.hpp>
#include <leat/http/response.hpp>
#include <leat/websocket/limits.hpp>
#include <leat/websocket/socket.hpp>

namespace leat::websocket {

/// Who may connect to an `Endpoint`, and what its connections may cost.
struct EndpointOptions {
  /// The other sites whose pages may connect, as in "https://app.example.org", or "*" for any. By
  /// default there are none. A page whose Origin matches the request's Host may always connect, and
  /// so may a client that sends no Origin. The rest get 403.
  std::vector<std::string> origins{};
  /// The first of these that the client offers is chosen. If it offers none of them, the connection
  /// is accepted without a subprotocol.
  std::vector<std::string> subprotocols{};
  /// How many bytes all the endpoint's connections together may hold of messages that have not been
  /// received: 256 MiB by default. A connection that goes past it closes with 1013. The first
  /// 128 KiB of each connection are not counted, so large messages cannot keep small ones out, and
  /// a large message always has room if it is the only one.
  std::size_t message_memory = std::size_t{256} * 1024 * 1024;
  /// The limits of each connection.
  Limits limits{};
  /// How long a session may go on after its connection has ended: a minute by default. The time
  /// starts again whenever it receives one of the messages that were left. `Duration::max()` lets
  /// it run for any time.
  Duration finish_time = std::chrono::minutes(1);
};

/// The function that an `Endpoint` runs for each client, as a task of its own. It has the form
/// `Task<>(Socket&)` or `Task<>(Socket&, http::Request&)`, and both arguments are valid until it
/// ends. All the connections share one function object, on whichever loops the server runs.
///
/// When a session returns, its socket closes with 1000. When it throws, the socket closes with 1011
/// and the exception is logged, unless it is the socket's own report of how the connection ended.
/// When the server begins to stop, the socket closes with 1001, after the messages that are queued.
///
/// No session outlives its connection for long:
/// - One that has only ever sent is cancelled when the connection ends. If a message is waiting, it
///   first has 10 s to begin receiving.
/// - Any other has `EndpointOptions::finish_time` to finish with each message that has arrived. If
///   it takes longer it is cancelled, and that is logged.
template <class F>
concept Session = std::invocable<F&, Socket&> || std::invocable<F&, Socket&, http::Request&>;

namespace detail {
using SessionCallback = http::Callback<void, Socket, http::Request>;
class EndpointState;
}  // namespace detail

/// The handler of a route that accepts WebSockets, and runs a `Session` for each. It is safe from
/// any loop, and its copies share the session and the `message_memory`.
class Endpoint {
 public:
  /// Fails with `Errc::misuse` for a subprotocol that is not an HTTP token, an origin without a
  /// scheme, or a time in `limits` that is not positive.
  template <Session F>
  explicit Endpoint(F session, EndpointOptions options = {})
      : Endpoint(std::move(options), erase(std::move(session))) {}

  /// Answers an opening request. The answer is 101, or else 426 for a request that is not for
  /// version 13 of WebSocket, 400 for a malformed one, and 403 for one from another site's page.
  /// The session starts once the server has sent the 101.
  http::Response operator()(http::Request& request) const;

 private:
  Endpoint(EndpointOptions options, detail::SessionCallback session);

  template <class F>
  static detail::SessionCallback erase(F session) {
    if constexpr (std::invocable<F&, Socket&, http::Request&>) {
      return session;
    } else {
      return
          [fn = std::move(session)](Socket& socket, http::Request&) mutable { return fn(socket); };
    }
  }

  std::shared_ptr<detail::EndpointState> state_;
};

}  // namespace leat::websocket
