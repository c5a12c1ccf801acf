#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <leat/io/tcp.hpp>

#include "program.hpp"

namespace example {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 7000;
  /// How long connections may take to finish once the server has been told to stop.
  leat::Duration grace = std::chrono::seconds(5);

  [[nodiscard]] leat::Address address() const { return {host, port}; }
};

/// Adds `--host`, `--port` and `--grace`.
void add_server_options(Program& program, ServerOptions& options);

/// Prints "listening on ADDRESS", and waits for SIGINT or SIGTERM. It is one step, so that whoever
/// has read the line can send the signal. A second signal ends the process at once. From here on,
/// SIGUSR1 prints `leat::dump_tasks()` to standard error.
leat::Task<> announce_until_signal(leat::Address address);

/// `announce_until_signal`, and then a graceful shutdown. Await it beside `listener.serve`.
leat::Task<> stop_on_signal(leat::TcpListener& listener, leat::Duration grace);

}  // namespace example
