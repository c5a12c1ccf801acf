#include <leat/http.hpp>

#include "fixture.hpp"

using namespace fixture;
namespace http = leat::http;

SIMULATED_TEST("HTTP works over it, with no kernel") {
  http::Server server([](http::Request&) { return http::Response("secret"); });
  Ends ends = co_await in_memory();
  co_await ends.client.write("GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n");
  co_await server.serve_stream(std::move(ends.server));
  const std::string response = co_await support::read_to_end(ends.client);
  CHECK(response.starts_with("HTTP/1.1 200 OK\r\n"));
  CHECK(response.ends_with("\r\n\r\nsecret"));
}

IO_TEST("curl fetches over HTTPS, and reuses its connection") {
  const support::CapturedLog log;
  const std::string page = support::patterned(300'000);
  http::Server server([&](http::Request&) { return http::Response(page); });
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const auto fetch = [&]() -> Task<> {
    const std::string output = co_await output_of(
        fmt::format("curl -q -sS -m 30 --noproxy '*' --cacert {0} -w '%{{num_connects}}' {1} {1}",
                    authority().certificate_file, "https://" + listener.address().to_string()));
    CHECK(bool{output == page + "1" + page + "0"});
    co_await server.shutdown(listener, 10s);
  };
  const auto answer = [&](tls::Stream& stream) { return server.serve_stream(stream); };
  co_await leat::when_all(usual_server().serve(listener, answer), fetch);
  CHECK(log.lines.empty());
}

IO_TEST("a graceful stop of HTTPS answers what has begun, and ends every connection cleanly") {
  leat::Event begun;
  http::Server server([&](http::Request&) -> Task<http::Response> {
    begun.set();
    co_await leat::sleep(10ms);
    co_return http::Response("finished");
  });
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const auto clients = [&]() -> Task<> {
    const auto silent = co_await leat::TcpStream::connect(listener.address());
    tls::Stream idle = co_await usual_client().connect(listener.address().to_string());
    tls::Stream busy = co_await usual_client().connect(listener.address().to_string());
    co_await busy.write("GET / HTTP/1.1\r\nHost: test\r\n\r\n");
    co_await begun.wait();
    co_await server.shutdown(listener, 1h);
    const std::string nothing = co_await support::read_to_end(idle);
    const std::string response = co_await support::read_to_end(busy);
    CHECK(nothing.empty());
    CHECK(response.ends_with("finished"));
  };
  const auto answer = [&](tls::Stream& stream) { return server.serve_stream(stream); };
  co_await leat::when_all(usual_server().serve(listener, answer), clients);
}
