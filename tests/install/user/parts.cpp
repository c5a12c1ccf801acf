// Prints leat's version, and then the name of each optional part once it has worked. The tasks pass
// between this program, the part's library and leat's, so they need one copy of the loop's state.

#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <leat/io.hpp>
#include <leat/version.hpp>

namespace {

[[maybe_unused]] void report(const char* part, bool worked) {
  if (!worked) throw std::runtime_error(fmt::format("{} gave the wrong answer", part));
  std::puts(part);
}

}  // namespace

#if __has_include(<leat/http.hpp>)
#include <leat/http.hpp>

leat::Task<> use_http() {
  auto [near, far] = leat::stream_pair();
  leat::http::Server server([](leat::http::Request&) { return leat::http::Response("hello"); });
  co_await near.write("GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n");
  co_await server.serve_stream(std::move(far));
  leat::Reader in(near);
  const auto status = co_await in.read_line();
  report("http", status == "HTTP/1.1 200 OK");
}
#endif

#if __has_include(<leat/rpc.hpp>)
#include <leat/rpc.hpp>

leat::Task<> use_rpc() {
  auto [near, far] = leat::stream_pair();
  leat::rpc::Server server;
  server.bind("add", [](int a, int b) { return a + b; });
  leat::rpc::Client client(std::move(near));
  const auto ends =
      co_await leat::when_any(client.call<int>("add", 2, 3), server.serve(std::move(far)));
  report("rpc", std::get<0>(ends) == 5);
}
#endif

#if __has_include(<leat/terminal.hpp>)
#include <leat/terminal.hpp>

leat::Task<> use_terminal() {
  leat::Terminal terminal;
  const auto line = co_await terminal.read_line();
  report("terminal", !line.has_value());
}
#endif

#if __has_include(<leat/tls.hpp>)
#include <leat/tls.hpp>

leat::Task<> use_tls() {
  auto [near, far] = leat::stream_pair();
  co_await far.write("This is no TLS server.\n");
  const leat::tls::Client client;
  const auto stream = co_await leat::attempt(client.handshake(near, "localhost"));
  report("tls", stream.error() == leat::tls::Errc::protocol);
}
#endif

#if __has_include(<leat/redis.hpp>)
#include <leat/redis.hpp>

leat::Task<> use_redis() {
  leat::redis::Client client;
  const auto reply = co_await leat::attempt(client.call("SUBSCRIBE", "news"));
  report("redis", reply.error() == leat::Errc::misuse);
}
#endif

#if __has_include(<leat/postgres.hpp>)
#include <leat/postgres.hpp>

leat::Task<> use_postgres() {
  leat::postgres::Client db("dbname=none");
  const auto rows = co_await leat::attempt(db.query<int>("select $1", 1));
  report("postgres", rows.error() == leat::Errc::misuse);
}
#endif

#if __has_include(<leat/websocket.hpp>)
#include <leat/websocket.hpp>

leat::Task<> use_websocket() {
  auto ends = leat::stream_pair();
  const leat::websocket::Endpoint greet(
      [](leat::websocket::Socket& socket) { return socket.send("hello"); });
  leat::http::Server server(greet);
  const leat::http::Client client(
      {.dial = [&](const std::string&) -> leat::Task<leat::MemoryStream> {
        co_return std::move(ends.first);
      }});
  const auto listen = [&]() -> leat::Task<> {
    leat::websocket::Socket socket = co_await leat::websocket::connect(client, "ws://test/");
    const auto message = co_await socket.receive();
    co_await socket.close();
    report("websocket", message && message->data == "hello");
  };
  co_await leat::when_all(server.serve_stream(std::move(ends.second)), listen());
}
#endif

int main() {
  fmt::print("{}.{}.{}\n", leat::version.major, leat::version.minor, leat::version.patch);
#if __has_include(<leat/http.hpp>)
  leat::run(use_http);
#endif
#if __has_include(<leat/rpc.hpp>)
  leat::run(use_rpc);
#endif
#if __has_include(<leat/terminal.hpp>)
  leat::run(use_terminal);
#endif
#if __has_include(<leat/tls.hpp>)
  leat::run(use_tls);
#endif
#if __has_include(<leat/redis.hpp>)
  leat::simulate(use_redis);  // which has no sockets, so no server can be reached
#endif
#if __has_include(<leat/postgres.hpp>)
  leat::simulate(use_postgres);
#endif
#if __has_include(<leat/websocket.hpp>)
  leat::run(use_websocket);
#endif
}
