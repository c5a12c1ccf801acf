#include "site.hpp"

using namespace support;

TEST_CASE("a message may be as large as the limit, and no larger, however it is cut up") {
  Site site(ws::Endpoint(echo_messages, {.limits = {.message_size = 10}}));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    const std::string start = wire::frame(wire::text, "12345");
    co_await peer.send(start + wire::frame(wire::last, "67890"));
    co_await peer.expect("text 1234567890");
    co_await peer.send(start + wire::frame(wire::last, "67890a"));
    co_await peer.expect("close 1009");
  });
}

TEST_CASE("a client has a limit too") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::ConnectOptions options;
    options.limits.message_size = 3;
    ws::Socket socket = co_await site.connect(options);
    co_await socket.send("four");
    const auto echoed = co_await leat::attempt(socket.receive());
    CHECK(echoed.error() == leat::Errc::too_large);
  });
}

TEST_CASE("frames that carry no data are limited by the second") {
  Site site(ws::Endpoint(echo_messages, {.limits = {.control_rate = 2}}));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw(wire::frame(wire::text, "begun"));
    const std::string ping = wire::frame(wire::last | wire::ping, "");
    for (int second = 0; second < 3; ++second) {
      co_await peer.send(wire::frame(wire::more, "") + ping);
      co_await peer.expect("pong");
      co_await leat::sleep(1s);
    }
    const std::string pong = wire::frame(wire::last | wire::pong, "");
    co_await peer.send(pong + wire::frame(wire::more, "") + pong);
    co_await peer.expect("close 1008");
  });
}

TEST_CASE("large messages share the endpoint's memory, and small ones need none of it") {
  Site site(ws::Endpoint(echo_messages, {.message_memory = 200'000}));
  site.run([&]() -> leat::Task<> {
    const std::string large(400'000, 'x');
    RawPeer holder = co_await site.connect_raw();
    co_await holder.send(wire::frame(wire::binary, large));
    co_await leat::sleep(1ms);

    ws::Socket socket = co_await site.connect();
    co_await socket.send("small");
    co_await expect_data(socket, "small");
    co_await socket.send(large);
    const auto refused = co_await leat::attempt(socket.receive());
    CHECK(refused.error() == std::error_code(ws::Close::try_again_later, ws::close_category()));

    holder.drop();
    co_await leat::sleep(1ms);
    socket = co_await site.connect();
    co_await socket.send(large);
    const std::string echoed = co_await next_data(socket);
    CHECK(echoed.size() == large.size());
  });
}

TEST_CASE("a peer that answers pings stays, and one that does not is dropped") {
  std::error_code ending;
  Site site(ws::Endpoint([&](ws::Socket& socket) -> leat::Task<> {
    const leat::Result<> echoed = co_await leat::attempt(echo_messages(socket));
    ending = echoed.error();
  }));
  site.run([&]() -> leat::Task<> {
    ws::Socket idle = co_await site.connect();
    RawPeer silent = co_await site.connect_raw();
    const Stopwatch watch;
    co_await silent.expect("ping");
    CHECK(watch.elapsed() == 20s);
    co_await silent.expect("(end)");
    CHECK(watch.elapsed() == 50s);
    co_await leat::sleep(10min);
    CHECK(ending == leat::Errc::timed_out);
    co_await idle.send("awake");
    co_await expect_data(idle, "awake");
  });
}

TEST_CASE("a peer that sends and never reads is dropped") {
  Site site;
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    const std::string message = wire::frame(wire::last | wire::binary, std::string(10'000, 'x'));
    const Stopwatch watch;
    int taken = 0;
    while (co_await leat::attempt(peer.send(message))) ++taken;
    CHECK(taken < 50);
    CHECK(watch.elapsed() == 50s);
  });
  CHECK(site.log.lines.empty());
}
