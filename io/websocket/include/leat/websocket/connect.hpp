#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <leat/http/client.hpp>
#include <leat/websocket/limits.hpp>
#include <leat/websocket/socket.hpp>

namespace leat::websocket {

/// What a client asks for when it connects.
struct ConnectOptions {
  /// Headers for the opening request, such as Authorization.
  http::Headers headers{};
  /// Offered to the server, which chooses one or none. `Socket::subprotocol` gives its choice.
  std::vector<std::string> subprotocols{};
  /// The limits of the connection.
  Limits limits{};
};

/// Opens a WebSocket to a `ws` or `wss` URL, over HTTP/1.1. The socket belongs to the calling loop.
///
/// `wss` needs leat-tls, and the server's certificate is verified. Redirects are followed. One to
/// another origin leaves behind the headers that may be credentials, and the subprotocols, since
/// those often carry a token.
///
/// Fails as `http::Client::upgrade` does, so if the server refuses, the error's value is its HTTP
/// status. Fails with `Errc::malformed` for another kind of URL or an answer that breaks the
/// protocol, and with `Errc::misuse` for a subprotocol that is not an HTTP token or a time in
/// `limits` that is not positive. Cancellation: the connection is dropped.
Task<Socket> connect(std::string_view url, ConnectOptions options = {});

/// The same, with the certificates, proxy, `dial` function and time limits of `client`.
Task<Socket> connect(const http::Client& client, std::string_view url, ConnectOptions options = {});

}  // namespace leat::websocket
