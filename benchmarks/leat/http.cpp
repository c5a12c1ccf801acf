#include <leat/http.hpp>

#include "harness.hpp"

namespace bench {
namespace {

namespace http = leat::http;

/// An argument names a folder to serve.
leat::Task<> serve(const Job& job) {
  http::Router router;
  router.get("/hello", [](http::Request&) { return http::Response("Hello, World!"); });
  if (!job.args.empty()) router.get("/{path...}", http::StaticFiles(job.args[0]));
  http::Server server(std::move(router));
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  announce(listener.address().port());
  co_await server.serve(listener);
}

const Workload hello("http", [](const Job& job) {
  leat::run(serve, std::cref(job));
  return Sample();
});

}  // namespace
}  // namespace bench
