#include <leat/websocket.hpp>

#include "harness.hpp"

namespace bench {
namespace {

leat::Task<> echo(leat::websocket::Socket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

leat::Task<> serve() {
  leat::http::Server server{leat::websocket::Endpoint(echo)};
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  announce(listener.address().port());
  co_await server.serve(listener);
}

const Workload workload("echo", [](const Job&) {
  leat::run(serve);
  return Sample();
});

}  // namespace
}  // namespace bench
