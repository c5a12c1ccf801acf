#include "web.hpp"

namespace support {

Web::Web(http::Router router, const http::Limits& limits)
    : peer_([this](leat::MemoryStream end) { return server_->serve_stream(std::move(end)); }) {
  server_.emplace(std::move(router), limits);
}

void Web::run(const std::function<leat::Task<>(http::Client&)>& user) {
  leat::simulate([&] {
    return leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      http::ClientOptions dialling = options;
      dialling.dial = [&](const std::string& address) -> leat::Task<leat::MemoryStream> {
        dialled.push_back(address);
        auto ends = leat::stream_pair();
        scope.spawn(peer_, std::move(ends.second));
        co_return std::move(ends.first);
      };
      http::Client client(dialling);
      co_await user(client);
      scope.cancel();
    });
  });
}

leat::Task<std::string> read_head(leat::MemoryStream& stream) {
  std::string head;
  std::string byte(1, '\0');
  while (!head.ends_with("\r\n\r\n")) {
    const std::size_t size = co_await stream.read(byte);
    if (size == 0) co_return "";
    head += byte;
  }
  co_return head;
}

Web::Peer answering(std::string bytes) {
  return [answer = std::move(bytes)](leat::MemoryStream stream) -> leat::Task<> {
    co_await read_head(stream);
    // The client may close first.
    std::ignore = co_await leat::attempt(stream.write(answer));
  };
}

std::string ok(std::string_view body, std::string_view headers) {
  return fmt::format("HTTP/1.1 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", headers, body.size(),
                     body);
}

leat::Task<http::Response> describe(http::Request& request) {
  const std::string& body = co_await request.body();
  co_return http::Response(fmt::format("{} {}\r\n{}\r\n{}{}", request.method(), request.target(),
                                       http::Headers(request.headers()).lines(), body,
                                       request.trailers().lines()));
}

}  // namespace support
