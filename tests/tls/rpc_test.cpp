#include <leat/rpc.hpp>

#include "fixture.hpp"

using namespace fixture;

IO_TEST("RPC works over it, and a client's end is no failure") {
  leat::rpc::Server server;
  server.bind("add", [](int a, int b) { return a + b; });
  const auto call = [](tls::Stream stream) -> Task<> {
    leat::rpc::Client client(std::move(stream));
    const auto [small, large] =
        co_await leat::when_all(client.call<int>("add", 1, 2), client.call<int>("add", 30, 40));
    CHECK(small == 3);
    CHECK(large == 70);
  };
  Ends ends = co_await over_tcp();
  co_await leat::when_all(server.serve(std::move(ends.server)), call(std::move(ends.client)));
}
