#include "fixture.hpp"

#include <cstdio>

namespace fixture {

tls::ClientOptions trusting() {
  return {.ca_file = authority().certificate_file};
}

tls::ServerOptions showing(const tls::Identity& identity) {
  return {.certificate_file = identity.certificate_file, .key_file = identity.key_file};
}

const tls::Client& usual_client() {
  static const tls::Client client(trusting());
  return client;
}

const tls::Server& usual_server() {
  static const tls::Server server(showing());
  return server;
}

Task<Outcomes> shake_hands(tls::ClientOptions client, tls::ServerOptions server, std::string host) {
  auto [near, far] = leat::stream_pair();
  auto [first, second] =
      co_await leat::when_all(leat::attempt(tls::Client(client).handshake(std::move(near), host)),
                              leat::attempt(tls::Server(server).handshake(std::move(far))));
  co_return Outcomes{std::move(first), std::move(second)};
}

Task<Ends> in_memory(std::size_t capacity) {
  auto [near, far] = leat::stream_pair(capacity);
  co_return co_await secure(std::move(near), std::move(far));
}

Task<Ends> over_tcp() {
  auto [near, far] = co_await support::connect_over_loopback();
  co_return co_await secure(std::move(near), std::move(far));
}

Task<> close_both(Ends& ends) {
  co_await leat::when_all(ends.client.close(), ends.server.close());
}

Task<> say_last(tls::Stream& stream, std::string text) {
  co_await stream.write(text);
  co_await stream.shutdown_write();
}

Task<> echo(tls::Stream& stream) {
  while (true) {
    const leat::Buffer bytes = co_await stream.receive();
    if (bytes.empty()) co_return;
    co_await stream.write(bytes);
  }
}

Task<std::string> output_of(std::string command) {
  command = "{ " + command + "; } </dev/null 2>&1";
  co_return co_await leat::blocking([&] {
    std::string output;
    std::FILE* pipe = popen(command.c_str(), "re");
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
    pclose(pipe);
    return output;
  });
}

}  // namespace fixture
