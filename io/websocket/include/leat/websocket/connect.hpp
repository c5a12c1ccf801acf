#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <leat/http/client.hpp>
#include <leat/websocket/limits.hpp>
#include <leat/websocket/socket.hpp>

namespace leat::websocket {

struct ConnectOptions {
  /// For the opening request, such as Authorization.
  http::Headers headers{};
  /// Offered to the server, which chooses one or none.
  std::vector<std::string> subprotocols{};
  Limits limits{};
};

/// Opens a WebSocket to a ws or wss URL. It fails as `http::Client::upgrade` does, so a refusal's
/// code has its HTTP status. Cancellation: the connection is dropped.
Task<Socket> connect(std::string_view url, ConnectOptions options = {});

/// The same, with the certificates, proxy, dialer and time limits of `client`.
Task<Socket> connect(const http::Client& client, std::string_view url, ConnectOptions options = {});

}  // namespace leat::websocket
