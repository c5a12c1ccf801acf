// Sends back whatever it receives. Try it with: nc localhost 7000

#include <leat/io.hpp>

#include "common/server.hpp"

namespace {

leat::Task<> echo(leat::TcpStream client) {
  while (true) {
    // While it waits, `receive` holds no buffer, so an idle client costs next to nothing.
    const auto bytes = co_await leat::attempt(client.receive());
    // A stop cuts the input off. Here that leaves nothing half done, so the client gets a clean
    // end.
    if (bytes.error() == leat::Errc::cut_off || bytes->empty()) co_return;
    co_await client.write(*bytes);
  }
}

leat::Task<> serve(example::ServerOptions options) {
  auto listener = leat::TcpListener::bind(options.address());
  co_await leat::when_all(listener.serve(echo), example::stop_on_signal(listener, options.grace));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Sends back whatever it receives.");
  example::ServerOptions options;
  example::add_server_options(program, options);
  return program.run(argc, argv, [&] { return leat::run_main(serve, options); });
}
