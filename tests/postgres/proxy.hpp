#pragma once

#include <functional>
#include <string>

#include "fixture.hpp"

namespace postgres_test {

/// A network between a loopback port and the server's socket. It runs on the test's own loop, so
/// nothing gets through while a client blocks that.
class Proxy {
 public:
  /// Relays for as long as `script` takes.
  Task<> run(std::function<Task<>()> script);

  [[nodiscard]] std::uint16_t port() const { return listener_.address().port(); }
  [[nodiscard]] std::string connection_string(std::string_view more = "") const;

  /// Drops every byte, while it keeps the connections open.
  bool is_silent = false;
  /// Resets the connections that there are now, when each next sends.
  void forget_connections() { ++epoch_; }
  /// If set, the client is cut off as the server replies with this text.
  std::string cut_at_reply;
  /// Keeps the server's replies back until the client has sent this text.
  std::string hold_replies_until;

 private:
  Task<> relay(leat::TcpStream client);

  leat::TcpListener listener_ = leat::TcpListener::bind("127.0.0.1:0");
  int epoch_ = 0;
};

}  // namespace postgres_test
