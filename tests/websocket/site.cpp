#include "site.hpp"

#include <map>

namespace support {

leat::Task<> echo_messages(ws::Socket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

leat::Task<std::string> next_data(ws::Socket& socket) {
  const auto message = co_await socket.receive();
  co_return message ? message->data : "(end)";
}

leat::Task<> expect_data(ws::Socket& socket, std::string expected) {
  const std::string data = co_await next_data(socket);
  CHECK(data == expected);
}

leat::Task<> RawPeer::expect(std::string expected) {
  const std::string frame = co_await next();
  CHECK(frame == expected);
}

leat::Task<> RawPeer::send(std::string bytes) {
  co_await stream_->write(bytes);
}

leat::Task<std::string> RawPeer::head() {
  std::string lines;
  while (const auto line = co_await in_.read_line()) {
    if (line->empty()) break;
    lines.append(*line).append("\n");
  }
  co_return lines;
}

leat::Task<std::string> RawPeer::next() {
  const auto take = [this](std::size_t count) -> leat::Task<std::string> {
    std::string bytes(count, '\0');
    if (count > 0) co_await in_.read_exactly(bytes);
    co_return bytes;
  };
  const leat::Result<std::string> start = co_await leat::attempt(take(2));
  if (!start) co_return "(end)";
  const std::size_t opcode = wire::number_in(start->substr(0, 1)) & 0xf;
  const std::size_t second = wire::number_in(start->substr(1));
  std::size_t size = second & 0x7f;
  if (size >= 126) size = wire::number_in(co_await take(size == 126 ? 2 : 8));
  const std::string mask = co_await take(second >= 0x80 ? 4 : 0);
  std::string payload = wire::masked(co_await take(size), mask);

  if (opcode == wire::close && size >= 2) {
    payload = std::to_string(wire::number_in(payload.substr(0, 2)));
  }
  const std::map<std::size_t, std::string> names{{wire::text, "text"},
                                                 {wire::binary, "binary"},
                                                 {wire::close, "close"},
                                                 {wire::ping, "ping"},
                                                 {wire::pong, "pong"}};
  co_return names.at(opcode) + (payload.empty() ? "" : " ") + payload;
}

void Site::run(const std::function<leat::Task<>()>& user) {
  leat::simulate([&] {
    return leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      scope_ = &scope;
      co_await user();
    });
  });
}

leat::MemoryStream Site::dial() {
  auto ends = leat::stream_pair();
  scope_->spawn([this](leat::MemoryStream end) { return server.serve_stream(std::move(end)); },
                std::move(ends.second));
  return std::move(ends.first);
}

leat::Task<ws::Socket> Site::connect(ws::ConnectOptions options) {
  const http::Client client(
      {.dial = [this](const std::string&) -> leat::Task<leat::MemoryStream> { co_return dial(); }});
  co_return co_await ws::connect(client, "ws://test/", std::move(options));
}

leat::Task<RawPeer> Site::connect_raw(std::string early) {
  RawPeer peer(dial());
  co_await peer.send(
      "GET / HTTP/1.1\r\nHost: test\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n" +
      early);
  const std::string head = co_await peer.head();
  // The key and its answer are the example in RFC 6455.
  REQUIRE(mentions(head, "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\n"));
  co_return peer;
}

}  // namespace support
