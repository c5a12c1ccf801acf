#include "proxy.hpp"

namespace postgres_test {

std::string Proxy::connection_string(std::string_view more) const {
  return server(fmt::format("host=127.0.0.1 port={} gssencmode=disable {}", port(), more));
}

Task<> Proxy::run(std::function<Task<>()> script) {
  const auto serve = [this](leat::TcpStream client) -> Task<> {
    (void)co_await leat::attempt(relay(std::move(client)));
  };
  co_await leat::when_any(listener_.serve(serve), script());
}

Task<> Proxy::relay(leat::TcpStream client) {
  const int epoch = epoch_;
  auto database = co_await leat::UnixStream::connect(socket_path());
  const auto requests = [&]() -> Task<> {
    while (true) {
      const leat::Buffer bytes = co_await client.receive();
      if (bytes.empty() || epoch != epoch_) co_return;
      if (mentions(bytes.view(), hold_replies_until)) hold_replies_until.clear();
      if (!is_silent) co_await database.write(bytes);
    }
  };
  const auto replies = [&]() -> Task<> {
    while (true) {
      const leat::Buffer bytes = co_await database.receive();
      if (bytes.empty()) co_return;
      if (!cut_at_reply.empty() && mentions(bytes.view(), cut_at_reply)) co_return;
      while (!hold_replies_until.empty()) co_await leat::sleep(1ms);
      if (!is_silent) co_await client.write(bytes);
    }
  };
  co_await leat::when_any(requests(), replies());
}

}  // namespace postgres_test
