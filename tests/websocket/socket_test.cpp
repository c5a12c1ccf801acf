#include <thread>

#include "site.hpp"
#ifdef HAS_TLS
#include "tls/certificates.hpp"
#endif

using namespace support;

namespace {

leat::Task<> talk_to_python(std::string scheme, Trace tls_files, http::ClientOptions options) {
  options.proxy = "";
  const http::Client client(options);
  leat::Command python(PYTHON, ECHO_SERVER);
  python.args(tls_files).input(leat::Stdio::pipe);
  co_await python.run([&](leat::Process& server) -> leat::Task<> {
    leat::Reader in(server.output());
    const auto port = co_await in.read_line();
    if (!port) co_return;
    const std::string url = fmt::format("{}://127.0.0.1:{}/", scheme, *port);
    ws::ConnectOptions offer;
    offer.subprotocols.emplace_back("v1");
    ws::Socket socket = co_await ws::connect(client, url, offer);
    CHECK(socket.subprotocol() == "v1");
    for (const std::size_t size : {0U, 125U, 126U, 65535U, 65536U, 500'000U}) {
      const ws::Message sent{patterned(size), size % 2 == 0};
      co_await socket.send(sent);
      const auto received = co_await socket.receive();
      CHECK((received == sent));
    }
    co_await socket.send("ping");
    co_await expect_data(socket, "pong");
    co_await socket.close();

    socket = co_await ws::connect(client, url);
    co_await socket.send("close");
    co_await socket.wait_closed();
    CHECK((socket.peer_close() == ws::Close{4000, "as asked"}));
  });
}

/// Runs `user(url, stop)` beside a server on loopback, where `stop(grace)` shuts that down.
template <class User>
leat::Task<> with_server(ws::Endpoint endpoint, User user) {
  http::Server server(std::move(endpoint));
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const std::string url = fmt::format("ws://127.0.0.1:{}/", listener.address().port());
  const auto stop = [&](leat::Duration grace) { return server.shutdown(listener, grace); };
  co_await leat::when_all(server.serve(listener), user(url, stop));
}

leat::Task<ws::Socket> connect_directly(const std::string& url) {
  const http::Client client({.proxy = ""});
  co_return co_await ws::connect(client, url);
}

}  // namespace

TEST_SUITE_BEGIN("sockets");

IO_TEST("the client works against Python's websockets") {
  return talk_to_python("ws", {}, {});
}

#ifdef HAS_TLS
IO_TEST("the client works against Python's websockets over TLS") {
  return talk_to_python("wss",
                        {fixture::localhost().certificate_file, fixture::localhost().key_file},
                        {.ca_file = fixture::authority().certificate_file});
}
#endif

IO_TEST("both sides send more than the kernel holds, and no descriptor is left") {
  const auto descriptors = open_descriptors();
  const auto user = [](const std::string& url, auto stop) -> leat::Task<> {
    ws::Socket socket = co_await connect_directly(url);
    const std::string piece = patterned(std::size_t{256} * 1024);
    const auto send = [&]() -> leat::Task<> {
      for (int round = 0; round < 48; ++round) co_await socket.send_binary(piece);
    };
    const auto receive = [&]() -> leat::Task<> {
      for (int round = 0; round < 48; ++round) {
        const std::string echoed = co_await next_data(socket);
        REQUIRE((echoed == piece));
      }
    };
    co_await leat::when_all(send(), receive());
    co_await socket.close();
    co_await stop(1h);
  };
  co_await with_server(ws::Endpoint(echo_messages), user);
  while (open_descriptors() > descriptors) co_await leat::sleep(1ms);
}

IO_TEST("a server that stops sends what was queued, and then 1001, with or without a grace") {
  const CapturedLog log;
  const auto greet = [](ws::Socket& socket) -> leat::Task<> {
    co_await socket.send("hello");
    co_await forever();
  };
  for (const leat::Duration grace : {1h, 0h}) {
    const auto user = [grace](const std::string& url, auto stop) -> leat::Task<> {
      ws::Socket socket = co_await connect_directly(url);
      co_await stop(grace);
      co_await expect_data(socket, "hello");
      const auto received = co_await leat::attempt(socket.receive());
      CHECK(received.error() == std::error_code(ws::Close::going_away, ws::close_category()));
    };
    co_await with_server(ws::Endpoint(greet), user);
  }
  CHECK(log.lines.empty());
}

IO_TEST("a program that sends and ends at once loses nothing") {
  for (const std::string& sent : {std::string("short"), flood()}) {
    Trace received;
    leat::Event over;
    const auto record = [&](ws::Socket& socket) -> leat::Task<> {
      while (received.size() < 2) {
        const leat::Result<std::string> data = co_await leat::attempt(next_data(socket));
        received.push_back(!data ? data.message() : *data == sent ? "whole" : *data);
      }
      over.set();
    };
    const auto program = [&](const std::string& url) -> leat::Task<> {
      ws::Socket socket = co_await connect_directly(url);
      co_await socket.send(sent);
    };
    const auto user = [&](const std::string& url, auto stop) -> leat::Task<> {
      co_await leat::blocking([&] { std::thread([&] { leat::run(program, url); }).join(); });
      co_await over.wait();
      co_await stop(1h);
    };
    co_await with_server(ws::Endpoint(record), user);
    CHECK(received == Trace{"whole", "(end)"});
  }
}

IO_TEST("a socket refuses calls from another loop") {
  const auto user = [](const std::string& url, auto stop) -> leat::Task<> {
    ws::Socket socket = co_await connect_directly(url);
    std::error_code error;
    const auto misuse = [&] { leat::run([&] { return socket.send("stray"); }); };
    std::thread([&] { error = error_of(misuse); }).join();
    CHECK(error == leat::Errc::misuse);
    co_await socket.close();
    co_await stop(1h);
  };
  return with_server(ws::Endpoint(echo_messages), user);
}

TEST_SUITE_END();
