#pragma once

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

struct EndpointOptions {
  /// The other sites whose pages may connect, as in "https://app.example.org", or "*" for any. The
  /// server's own pages always may, and so may a client that sends no Origin. The rest get 403.
  std::vector<std::string> origins{};
  /// The first of these that the client offers is chosen.
  std::vector<std::string> subprotocols{};
  /// What all its connections together may hold of messages that have not been received. One that
  /// goes past it closes with 1013. The first 128 KiB of each are not counted, and one that is
  /// alone always has room.
  std::size_t message_memory = std::size_t{256} * 1024 * 1024;
  Limits limits{};
};

namespace detail {
using Session = http::detail::Callback<void, Socket, http::Request>;
class EndpointState;
}  // namespace detail

/// The handler of a route that accepts WebSockets. It runs a function for each: `Task<>(Socket&)`,
/// or `Task<>(Socket&, http::Request&)`. When that returns, the socket closes with 1000. If it
/// throws, that is logged and the code is 1011. If the server stops, the code is 1001.
///
/// A function that has only ever sent is cancelled when the connection ends. If a message waits, it
/// first has 10 s to begin receiving. Any other function runs to its end.
class Endpoint {
 public:
  /// Fails with `Errc::misuse` for a subprotocol that is no token, or an origin that is no URL.
  template <std::invocable<Socket&, http::Request&> F>
  explicit Endpoint(F session, EndpointOptions options = {})
      : Endpoint(std::move(options), detail::Session(std::move(session))) {}

  template <std::invocable<Socket&> F>
  explicit Endpoint(F session, EndpointOptions options = {})
      : Endpoint([fn = std::move(session)](Socket& socket,
                                           http::Request&) mutable { return fn(socket); },
                 std::move(options)) {}

  /// Gives the 101, or a refusal: 426 for a request that is not for version 13 of WebSocket, 400
  /// for a malformed one, and 403 for another site's.
  http::Response operator()(http::Request& request) const;

 private:
  Endpoint(EndpointOptions options, detail::Session session);

  std::shared_ptr<detail::EndpointState> state_;
};

}  // namespace leat::websocket
