#pragma once

// WebSocket (RFC 6455), for servers and clients.

#include <leat/http.hpp>
#include <leat/websocket/connect.hpp>
#include <leat/websocket/endpoint.hpp>
#include <leat/websocket/limits.hpp>
#include <leat/websocket/message.hpp>
#include <leat/websocket/socket.hpp>
