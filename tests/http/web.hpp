#pragma once

// A network in memory, for testing the client on virtual time.

#include <functional>
#include <string>

#include "talk.hpp"

namespace support {

class Web {
 public:
  using Peer = std::function<leat::Task<>(leat::MemoryStream)>;

  /// Every connection leads to a server with that handler, or to a new call of `peer`.
  explicit Web(http::Router router, const http::Limits& limits = {});
  explicit Web(Peer peer) : peer_(std::move(peer)) {}

  /// Runs `user` with a client that has `options`, and then stops the peers.
  void run(const std::function<leat::Task<>(http::Client&)>& user);

  http::ClientOptions options;
  /// Each "host:port" that was dialled.
  Trace dialled;

 private:
  std::optional<http::Server> server_;
  Peer peer_;
};

/// Reads up to a blank line, and no further. Empty if the stream ends first.
leat::Task<std::string> read_head(leat::MemoryStream& stream);

/// A peer that answers one request with `bytes`, and closes.
Web::Peer answering(std::string bytes);

/// A 200 with that body.
std::string ok(std::string_view body, std::string_view headers = "");

/// Gives back a request's method, target, headers and body, as lines.
leat::Task<http::Response> describe(http::Request& request);

}  // namespace support
