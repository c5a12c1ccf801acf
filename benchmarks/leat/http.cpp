#include <leat/http.hpp>

#include "common.hpp"

namespace bench {
namespace {

namespace http = leat::http;

/// An argument names a folder to serve.
Task<> serve(const Job& job) {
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

/// Gives the size of all the bodies.
Task<Number> fetch(const http::Client& client, const std::string& url, Number count) {
  Number bytes = 0;
  co_await spawn_and_join(in_flight, [&](Number /*index*/) -> Task<> {
    while (count > 0) {
      --count;
      const http::Response response = co_await client.get(url);
      response.check();
      bytes += response.body().size();
    }
  });
  co_return bytes;
}

/// The argument is a URL.
Task<Sample> as_client(const Job& job) {
  const http::Client client({.proxy = ""});
  co_await fetch(client, job.args.at(0), 10 * in_flight);
  const Meter meter;
  co_return meter.read(co_await fetch(client, job.args.at(0), job.count));
}

const Workload client("http-client", on_one_loop(as_client));

}  // namespace
}  // namespace bench
