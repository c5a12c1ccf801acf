#include <leat/http.hpp>

#include "harness.hpp"

namespace bench {
namespace {

namespace http = leat::http;

leat::Task<> serve() {
  http::Router router;
  router.get("/hello", [](http::Request&) { return http::Response("Hello, World!"); });
  http::Server server(std::move(router));
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  announce(listener.address().port());
  co_await server.serve(listener);
}

const Workload hello("http", [](const Job&) {
  leat::run(serve);
  return Sample();
});

}  // namespace
}  // namespace bench
