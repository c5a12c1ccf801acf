#pragma once

// What the two sides of the opening handshake share.

#include <string>
#include <string_view>
#include <vector>

#include <leat/http/headers.hpp>

namespace leat::websocket::detail {

inline constexpr std::string_view protocol_name = "websocket";
inline constexpr std::string_view protocol_version = "13";

inline constexpr std::string_view accept_header = "Sec-WebSocket-Accept";
inline constexpr std::string_view extensions_header = "Sec-WebSocket-Extensions";
inline constexpr std::string_view key_header = "Sec-WebSocket-Key";
inline constexpr std::string_view subprotocol_header = "Sec-WebSocket-Protocol";
inline constexpr std::string_view version_header = "Sec-WebSocket-Version";

std::string make_key();
bool is_key(std::string_view text);
/// What a server answers to `key`, to show that it speaks WebSocket.
std::string proof_for(std::string_view key);

/// The items of all headers of that name, each of which is a list with commas.
std::vector<std::string_view> items_of(const http::Headers& headers, std::string_view name);
/// Fails with `Errc::misuse` unless each is a token.
void check_subprotocols(const std::vector<std::string>& names);

}  // namespace leat::websocket::detail
