// An HTTPS server with the default options. Argument: the file with its certificate and key.

#include <string>

#include <leat/http.hpp>
#include <leat/tls.hpp>

#include "harness.hpp"

namespace bench {
namespace {

namespace http = leat::http;
namespace tls = leat::tls;

leat::Task<> serve(std::string identity) {
  const tls::Server secure({.certificate_file = identity});
  http::Router router;
  router.get("/hello", [](http::Request&) { return http::Response("Hello, World!"); });
  http::Server server(std::move(router));
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  announce(listener.address().port());
  co_await secure.serve(listener, [&](tls::Stream& stream) { return server.serve_stream(stream); });
}

const Workload hello("https", [](const Job& job) {
  leat::run(serve, job.args.at(0));
  return Sample();
});

}  // namespace
}  // namespace bench
