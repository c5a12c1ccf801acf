#include "fixture.hpp"

namespace support {

using leat::Task;
namespace rpc = leat::rpc;

rpc::Server usual_server(const rpc::Options& options) {
  rpc::Server server(options);
  server.bind("add", [](int a, int b) { return a + b; });
  server.bind("echo", [](msgpack::object value) { return value; });
  server.bind("fail", [](const std::string& text) { throw rpc::MethodError(text); });
  server.bind("nap", [](int ms) { return value_after(std::chrono::milliseconds(ms), ms); });
  return server;
}

Task<> with_client(const rpc::Server& server, std::function<Task<>(rpc::Client&)> body,
                   rpc::Options options, std::size_t capacity) {
  auto ends = leat::stream_pair(capacity);
  rpc::Client client(ends.first, options);
  const auto use = [&]() -> Task<> {
    co_await body(client);
    co_await client.flush();
    ends.first.shutdown_write();
    co_await read_to_end(ends.first);
  };
  co_await leat::when_all(server.serve(std::move(ends.second)), use);
}

Task<> times(int count, std::function<Task<>(int)> body) {
  co_await leat::with_scope([&](leat::Scope& scope) -> Task<> {
    for (int index = 0; index < count; ++index) scope.spawn(std::ref(body), index);
    co_return;
  });
}

}  // namespace support
