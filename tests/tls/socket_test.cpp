#include "fixture.hpp"

using namespace fixture;

namespace {

Task<> check_echo(tls::Stream& stream, std::string text) {
  co_await stream.write(text);
  const std::string answer = co_await support::read_some(stream);
  CHECK(answer == text);
}

Task<> visit(leat::Address address) {
  tls::Stream stream = co_await usual_client().connect(address.to_string());
  co_await check_echo(stream, "hello");
  co_await stream.close();
}

}  // namespace

TEST_CASE("one client and one server work on all loops, and an idle stream may move") {
  leat::run({.threads = 3}, []() -> Task<> {
    const tls::Client& client = usual_client();
    auto listener = leat::TcpListener::bind("127.0.0.1:0");
    const leat::Address address = listener.address();
    const auto clients = [&]() -> Task<> {
      co_await leat::on_each_loop([&] { return leat::when_all(visit(address), visit(address)); });
      tls::Stream stream = co_await client.connect(fmt::format("localhost:{}", address.port()));
      co_await check_echo(stream, "here");
      co_await leat::on_loop(1, [&] { return check_echo(stream, "there"); });
      listener.shutdown(10s);
    };
    co_await leat::when_all(
        usual_server().serve(listener, {.runs_on = leat::RunsOn::all_loops}, echo), clients);
  });
}

IO_TEST("a failed handshake is logged and ends alone, and a client that only leaves is not") {
  const support::CapturedLog log;
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const auto clients = [&]() -> Task<> {
    co_await leat::TcpStream::connect(listener.address());
    const auto silent = co_await leat::TcpStream::connect(listener.address());
    auto plain = co_await leat::TcpStream::connect(listener.address());
    co_await plain.write("GET / HTTP/1.1\r\n\r\n");
    co_await support::read_to_end(plain);
    co_await visit(listener.address());
    listener.shutdown(10s);
  };
  co_await leat::when_all(usual_server().serve(listener, echo), clients);
  REQUIRE(log.lines.size() == 1);
  CHECK(mentions(log.lines.front(), "plain HTTP"));
}

IO_TEST("a listener's shutdown gives handlers an end that is cut off, and they may still reply") {
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const auto handler = [&](tls::Stream stream) -> Task<> {
    leat::Reader in(stream);
    while (const auto line = co_await in.read_line()) {
      co_await stream.write(*line);
      listener.shutdown(10s);
    }
    CHECK(stream.cut_off());
    co_await stream.write(", goodbye");
  };
  const auto client = [&]() -> Task<> {
    tls::Stream stream = co_await usual_client().connect(listener.address().to_string());
    co_await stream.write("whole\nhalf a li");
    const std::string text = co_await support::read_to_end(stream);
    CHECK(text == "whole, goodbye");
  };
  co_await leat::when_all(usual_server().serve(listener, handler), client);
}

IO_TEST("connect fails as TCP does") {
  const auto stream = co_await leat::attempt(usual_client().connect("localhost"));
  CHECK(mentions(stream.message(), "it has no port"));
}

IO_TEST("assigning to a server that serves replaces its certificate, and spares its connections") {
  tls::Server server(showing());
  const tls::Server copy = server;
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const std::string address = listener.address().to_string();
  co_await leat::when_any(server.serve(listener, echo), [&]() -> Task<> {
    tls::Stream before = co_await usual_client().connect(address);
    server = tls::Server(showing(issue({"renewed", "IP:127.0.0.1", &authority()})));
    const tls::Stream after = co_await usual_client().connect(address);
    CHECK(after.peer_subject() == "CN=renewed");
    co_await check_echo(before, "still here");
  });
  auto ends = leat::stream_pair();
  const auto streams = co_await leat::when_all(usual_client().handshake(ends.first, "localhost"),
                                               copy.handshake(ends.second));
  CHECK(std::get<0>(streams).peer_subject() == "CN=server");
}
