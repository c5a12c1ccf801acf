#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <leat/tls.hpp>

#include "certificates.hpp"
#include "support/backend.hpp"

namespace fixture {

namespace tls = leat::tls;
using leat::Result;
using leat::Task;
using support::mentions;

tls::ClientOptions trusting();
tls::ServerOptions showing(const tls::Identity& identity = localhost());
/// Made of those two.
const tls::Client& usual_client();
const tls::Server& usual_server();

struct Outcomes {
  Result<tls::Stream> client;
  Result<tls::Stream> server;
};

/// A handshake over a `stream_pair`.
Task<Outcomes> shake_hands(tls::ClientOptions client, tls::ServerOptions server,
                           std::string host = "localhost");

struct Ends {
  tls::Stream client;
  tls::Stream server;
};

/// Borrows lvalues, and owns rvalues.
template <class Near, class Far>
Task<Ends> secure(Near&& near, Far&& far) {
  auto [client, server] =
      co_await leat::when_all(usual_client().handshake(std::forward<Near>(near), "localhost"),
                              usual_server().handshake(std::forward<Far>(far)));
  co_return Ends{std::move(client), std::move(server)};
}

Task<Ends> in_memory(std::size_t capacity = std::size_t{64} * 1024);
Task<Ends> over_tcp();

/// Closes both side by side.
Task<> close_both(Ends& ends);
/// Writes, and then ends the stream.
Task<> say_last(tls::Stream& stream, std::string text);
Task<> echo(tls::Stream& stream);

/// Runs a shell command off the loop, and gives all that it prints.
Task<std::string> output_of(std::string command);

}  // namespace fixture
