#pragma once

// A server on a network in memory, and its clients, for tests on virtual time.

#include <functional>
#include <memory>
#include <string>

#include <leat/io.hpp>
#include <leat/websocket.hpp>

#include "support/backend.hpp"
#include "wire.hpp"

namespace http = leat::http;
namespace ws = leat::websocket;

namespace support {

leat::Task<> echo_messages(ws::Socket& socket);

/// The next message's data, or "(end)".
leat::Task<std::string> next_data(ws::Socket& socket);
leat::Task<> expect_data(ws::Socket& socket, std::string expected);

/// One end of a connection, which sends any bytes that it is told to.
class RawPeer {
 public:
  explicit RawPeer(leat::MemoryStream end)
      : stream_(std::make_unique<leat::MemoryStream>(std::move(end))), in_(*stream_) {}

  leat::Task<> send(std::string bytes);
  /// The lines of a request or a response, up to the blank one.
  leat::Task<std::string> head();
  /// The next frame in words, as in "text hello" or "close 1000", or else "(end)".
  leat::Task<std::string> next();
  leat::Task<> expect(std::string expected);
  void drop() { stream_->close(); }

 private:
  std::unique_ptr<leat::MemoryStream> stream_;
  leat::Reader in_;
};

class Site {
 public:
  explicit Site(http::Handler handler = ws::Endpoint(echo_messages)) : server(std::move(handler)) {}

  /// Runs `user`, and then waits for the server's connections to end.
  void run(const std::function<leat::Task<>()>& user);

  leat::Task<ws::Socket> connect(ws::ConnectOptions options = {});
  /// `early` goes in the same write as the request.
  leat::Task<RawPeer> connect_raw(std::string early = "");

  http::Server server;
  CapturedLog log;

 private:
  leat::MemoryStream dial();

  leat::Scope* scope_ = nullptr;
};

}  // namespace support
