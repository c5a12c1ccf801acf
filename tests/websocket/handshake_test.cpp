#include "site.hpp"

using namespace support;

namespace {

/// The answer to a sound request in which one header is replaced, or removed if `value` is empty.
int status_with(const ws::Endpoint& endpoint, std::string_view name, std::string_view value) {
  http::Headers headers{{"Host", "example.org"},
                        {"Connection", "Upgrade"},
                        {"Upgrade", "websocket"},
                        {"Sec-WebSocket-Version", "13"},
                        {"Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="}};
  headers.remove(name);
  if (!value.empty()) headers.add(name, value);
  http::Server server(endpoint);
  return leat::simulate([&]() -> leat::Task<int> {
    auto ends = leat::stream_pair();
    std::string head;
    const auto ask = [&]() -> leat::Task<> {
      RawPeer peer(std::move(ends.first));
      co_await peer.send(fmt::format("GET / HTTP/1.1\r\n{}\r\n", headers.lines()));
      head = co_await peer.head();
    };
    co_await leat::when_all(server.serve_stream(std::move(ends.second)), ask());
    co_return std::stoi(head.substr(9));
  });
}

/// How `connect` ends if the server's answer has been through `spoil`.
leat::Result<> connect_with_answer(const std::function<void(http::Response&)>& spoil) {
  const ws::Endpoint endpoint(echo_messages);
  http::Server server([&](http::Request& request) {
    http::Response response = endpoint(request);
    spoil(response);
    return response;
  });
  leat::Result<> outcome;
  leat::simulate([&]() -> leat::Task<> {
    auto ends = leat::stream_pair();
    const auto ask = [&]() -> leat::Task<> {
      const http::Client client({.dial = [&](const std::string&) -> leat::Task<leat::MemoryStream> {
        co_return std::move(ends.first);
      }});
      const auto socket = co_await leat::attempt(ws::connect(client, "ws://test/"));
      if (!socket) outcome = socket.failure();
    };
    co_await leat::when_all(server.serve_stream(std::move(ends.second)), ask());
  });
  return outcome;
}

}  // namespace

TEST_CASE("a request that is no sound handshake is refused") {
  const ws::Endpoint endpoint(echo_messages);
  CHECK(status_with(endpoint, "Accept", "*/*") == 101);
  CHECK(status_with(endpoint, "Upgrade", "") == 426);
  CHECK(status_with(endpoint, "Connection", "") == 426);
  CHECK(status_with(endpoint, "Sec-WebSocket-Version", "8") == 426);
  for (const char* key : {"", "c2hvcnQ=", "!GhlIHNhbXBsZSBub25jZQ==", "dGhlIHNhbXBsZSBub25jZQAA"}) {
    CHECK(status_with(endpoint, "Sec-WebSocket-Key", key) == 400);
  }
}

TEST_CASE("another site's page connects only if its origin is listed") {
  const ws::Endpoint closed(echo_messages);
  CHECK(status_with(closed, "Origin", "https://Example.org") == 101);
  CHECK(status_with(closed, "Origin", "https://example.org.test") == 403);
  CHECK(status_with(closed, "Origin", "https://example.org:8000") == 403);
  CHECK(status_with(closed, "Origin", "null") == 403);

  const ws::Endpoint listed(echo_messages, {.origins = {"https://App.test:443/"}});
  CHECK(status_with(listed, "Origin", "https://app.test") == 101);
  CHECK(status_with(listed, "Origin", "http://app.test") == 403);
  CHECK(status_with(ws::Endpoint(echo_messages, {.origins = {"*"}}), "Origin", "null") == 101);
}

TEST_CASE("options that cannot work are refused at once") {
  const auto error_with = [](const ws::EndpointOptions& options) {
    return error_of([&] { return ws::Endpoint(echo_messages, options); });
  };
  CHECK(error_with({.origins = {"app.test"}}) == leat::Errc::misuse);
  CHECK(error_with({.subprotocols = {"a\r\nb"}}) == leat::Errc::misuse);
  CHECK(error_with({.limits = {.ping_interval = 0s}}) == leat::Errc::misuse);
}

SIMULATED_TEST("a URL needs its scheme") {
  const auto socket = co_await leat::attempt(ws::connect("127.0.0.1/ws"));
  CHECK(mentions(socket.message(), "ws://"));
}

TEST_CASE("the server chooses the subprotocol, and its session sees the request") {
  const auto greet = [](ws::Socket& socket, http::Request& request) -> leat::Task<> {
    const std::string greeting =
        fmt::format("{} {}", request.header("X-Name").value_or("nobody"), socket.subprotocol());
    co_await socket.send(greeting);
  };
  Site site(ws::Endpoint(greet, {.subprotocols = {"v2", "v1"}}));
  site.run([&]() -> leat::Task<> {
    ws::ConnectOptions options{.subprotocols = {"v1", "v2", "v3"}};
    options.headers.add("X-Name", "Ada");
    ws::Socket socket = co_await site.connect(options);
    CHECK(socket.subprotocol() == "v2");
    co_await expect_data(socket, "Ada v2");

    options.subprotocols.assign(1, "v3");
    socket = co_await site.connect(options);
    CHECK(socket.subprotocol().empty());
  });
}

TEST_CASE("the client follows a redirect to another origin, and carries no credentials there") {
  const ws::Endpoint endpoint(echo_messages);
  Site site([&](http::Request& request) {
    if (request.header("Host") == "test") {
      http::Response moved(307);
      moved.add_header("Location", "http://other/");
      return moved;
    }
    CHECK(!request.header("Authorization"));
    CHECK(!request.header("Sec-WebSocket-Protocol"));
    return endpoint(request);
  });
  site.run([&]() -> leat::Task<> {
    ws::ConnectOptions options{.subprotocols = {"bearer.secret"}};
    options.headers.add("Authorization", "Bearer secret");
    ws::Socket socket = co_await site.connect(options);
    co_await socket.send("hello");
    co_await expect_data(socket, "hello");
  });
}

TEST_CASE("the client refuses an answer that does not fit its request") {
  const auto failure_with = [](std::string_view name, std::string_view value) {
    return connect_with_answer([&](http::Response& answer) { answer.set_header(name, value); })
        .message();
  };
  CHECK(failure_with("Server", "test").empty());
  CHECK(mentions(failure_with("Sec-WebSocket-Accept", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="), "key"));
  CHECK(mentions(failure_with("Sec-WebSocket-Extensions", "permessage-deflate"), "extension"));
  CHECK(mentions(failure_with("Sec-WebSocket-Protocol", "v1"), "subprotocol"));

  const leat::Result<> refused =
      connect_with_answer([](http::Response& answer) { answer = http::Response::error(401); });
  CHECK(refused.error() == std::error_code(401, http::status_category()));
}
