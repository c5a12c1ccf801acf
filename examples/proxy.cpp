// A TCP proxy on every core. Try it with: proxy --upstream localhost:8080

#include <chrono>
#include <string>
#include <utility>

#include <leat/io.hpp>

#include "common/server.hpp"

namespace {

struct Options {
  example::ServerOptions server;
  std::string upstream;
  leat::Duration idle = std::chrono::seconds(60);
  /// Each takes two descriptors, and the usual limit is 1,024.
  std::size_t max_connections = 400;
};

/// A client and its connection to the upstream server.
class Tunnel {
 public:
  Tunnel(leat::TcpStream client, const Options& options)
      : client_(std::move(client)), options_(options), idle_(options.idle) {}

  /// A tunnel that is cut short resets both sides, lest they take a part for the whole.
  ~Tunnel() {
    if (complete_) return;
    client_.abort();
    upstream_.abort();
  }

  leat::Task<> run() {
    const auto outcome = co_await leat::timeout(idle_, relay());
    complete_ = !outcome.timed_out();
  }

 private:
  leat::Task<> relay() {
    upstream_ = co_await leat::TcpStream::connect(options_.upstream);
    co_await leat::when_all(copy(client_, upstream_), copy(upstream_, client_));
  }

  leat::Task<> copy(leat::TcpStream& from, leat::TcpStream& to) {
    while (true) {
      const leat::Buffer bytes = co_await from.receive();
      // Traffic in either direction keeps both alive.
      idle_.reset(options_.idle);
      if (bytes.empty()) break;
      co_await to.write(bytes);
    }
    // The other direction goes on: a client may finish its request and then wait for the reply.
    to.shutdown_write();
  }

  leat::TcpStream client_;
  leat::TcpStream upstream_;
  const Options& options_;
  leat::Deadline idle_;
  bool complete_ = false;
};

/// `listener.shutdown` would end the clients' input, and only they know where a request ends. So
/// this just stops accepting, and leaves the tunnels alone until the grace has passed.
leat::Task<> close_on_signal(leat::TcpListener& listener, leat::Duration grace) {
  co_await example::announce_until_signal(listener.address());
  listener.close();
  co_await leat::sleep(grace);
}

leat::Task<> serve(Options options) {
  // A mistyped upstream is reported now, and not to the first client.
  co_await leat::resolve(options.upstream);

  auto listener = leat::TcpListener::bind(options.server.address());
  const auto attend = [&](leat::TcpStream client) -> leat::Task<> {
    Tunnel tunnel(std::move(client), options);
    co_await tunnel.run();
  };
  const leat::ServeOptions serving{.max_connections = options.max_connections,
                                   .runs_on = leat::RunsOn::all_loops};
  co_await leat::when_any(listener.serve(serving, attend),
                          close_on_signal(listener, options.server.grace));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Passes each connection on to another server.");
  Options options;
  example::add_server_options(program, options.server);
  program.add("--upstream", options.upstream, "The server, as HOST:PORT");
  program.add("--idle-timeout", options.idle, "How long a connection may go without traffic");
  program.add("--max-connections", options.max_connections, "Further clients wait their turn");
  return program.run(
      argc, argv, [&] { return leat::run_main({.threads = leat::core_count()}, serve, options); });
}
