// A MessagePack-RPC server. Try it with rpc_client, or from Neovim:
//   :echo rpcrequest(sockconnect('tcp', '127.0.0.1:7000', {'rpc': v:true}), 'add', 1, 2)

#include <chrono>
#include <cstdint>

#include <leat/rpc.hpp>

#include "common/server.hpp"

namespace {

std::int64_t add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  // The caller gets the text as an error, and the connection carries on.
  if (__builtin_add_overflow(a, b, &sum)) throw leat::rpc::MethodError("the sum is too large");
  return sum;
}

leat::Task<> serve(example::ServerOptions options) {
  leat::rpc::Server server;
  server.bind("add", add);
  server.bind("echo", [](msgpack::object value) { return value; });
  // While a coroutine waits, the calls behind it are answered.
  server.bind("sleep", [](std::uint32_t ms) -> leat::Task<> {
    co_await leat::sleep(std::chrono::milliseconds(ms));
  });

  auto listener = leat::TcpListener::bind(options.address());
  const auto answer = [&](leat::TcpStream client) { return server.serve(std::move(client)); };
  co_await leat::when_all(listener.serve(answer), example::stop_on_signal(listener, options.grace));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Serves add(a, b), echo(value) and sleep(ms) over MessagePack-RPC.");
  example::ServerOptions options;
  example::add_server_options(program, options);
  return program.run(argc, argv, [&] { return leat::run_main(serve, options); });
}
