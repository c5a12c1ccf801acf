#include "site.hpp"

using namespace support;

TEST_CASE("messages of each kind of length come back whole, and keep their type") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    for (const std::size_t size : {0U, 1U, 125U, 126U, 4096U, 65535U, 65536U, 300'000U}) {
      const ws::Message sent{patterned(size), size % 2 == 0};
      co_await socket.send(sent);
      const auto received = co_await socket.receive();
      CHECK((received == sent));
    }
    co_await socket.close();
  });
  CHECK(site.log.lines.empty());
}

TEST_CASE("fragments are joined, even inside a character, and a ping may come between them") {
  Site site;
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw(wire::frame(wire::text, "caf\xc3"));
    co_await peer.send(wire::frame(wire::last | wire::ping, "there?") +
                       wire::frame(wire::more, ""));
    co_await peer.expect("pong there?");
    co_await peer.send(wire::frame(wire::last | wire::more, "\xa9"));
    co_await peer.expect("text café");
  });
}

TEST_CASE("a long frame is unmasked and checked, wherever the stream cuts it") {
  const std::string text = std::string(150, 'a') + "é" + std::string(70, 'b') + "語";
  const std::string bytes = wire::frame(wire::last | wire::text, text);
  Site site(ws::Endpoint(echo_messages, {.limits = {.ping_interval = 1h}}));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    for (std::size_t cut = 1; cut < bytes.size(); ++cut) {
      co_await peer.send(bytes.substr(0, cut));
      co_await leat::sleep(1ms);
      co_await peer.send(bytes.substr(cut));
      co_await peer.expect("text " + text);
    }
  });
}

TEST_CASE("while the peer does not read, only its latest ping is kept for an answer") {
  const std::string large(200'000, 'x');
  Site site(ws::Endpoint([&](ws::Socket& socket) -> leat::Task<> {
    for (int count = 0; count < 2; ++count) co_await socket.send(large);
    co_await socket.wait_closed();
  }));
  site.run([&]() -> leat::Task<> {
    RawPeer peer = co_await site.connect_raw();
    co_await leat::sleep(1s);
    co_await peer.send(wire::frame(wire::last | wire::ping, "first") +
                       wire::frame(wire::last | wire::ping, "latest"));
    co_await leat::sleep(1s);
    for (int count = 0; count < 2; ++count) co_await peer.expect("text " + large);
    co_await peer.expect("pong latest");
  });
}

TEST_CASE("a send that is cancelled while it waits for room sends nothing") {
  Site site(ws::Endpoint([](ws::Socket& socket) -> leat::Task<> {
    co_await leat::sleep(5s);
    while (const auto message = co_await socket.receive()) {
      const std::string letter = message->data.substr(0, 1);
      co_await socket.send(letter);
    }
  }));
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    std::string queued;
    for (const char letter : std::string("abcde")) {
      const std::string text(200'000, letter);
      const auto sent = co_await leat::timeout(1s, socket.send(text));
      if (!sent.timed_out()) queued += letter;
    }
    CHECK(queued == "abc");
    co_await socket.send("z");
    for (const char letter : queued + "z") co_await expect_data(socket, std::string(1, letter));
  });
}

TEST_CASE("text that is not UTF-8 is not sent, and the socket goes on") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const leat::Result<> sent = co_await leat::attempt(socket.send("\xff"));
    CHECK(sent.error() == leat::Errc::malformed);
    const std::string bytes = "\xff";
    co_await socket.send_binary(bytes);
    co_await expect_data(socket, bytes);
  });
}

TEST_CASE("text may have every code point, but no surrogate and no overlong form") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const std::string edges = "\x7f\u0080\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U0010ffff";
    co_await socket.send(edges);
    co_await expect_data(socket, edges);
    const Trace invalid{"\x80",
                        "\xc1\xbf",
                        "\xe0\x9f\xbf",
                        "\xed\xa0\x80",
                        "\xf0\x8f\xbf\xbf",
                        "\xf4\x90\x80\x80",
                        "\xf5\x80\x80\x80",
                        "\xe2\x82"};
    for (const std::string& bytes : invalid) {
      // The ASCII behind it is long enough to be checked many bytes at a time.
      const std::string text = std::string(32 - bytes.size(), 'a') + bytes + std::string(32, 'a');
      const leat::Result<> sent = co_await leat::attempt(socket.send(text));
      CHECK(sent.error() == leat::Errc::malformed);
    }
  });
}

TEST_CASE("a receive that times out loses nothing") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const auto early = co_await leat::timeout(1s, socket.receive());
    CHECK(early.timed_out());
    co_await socket.send("late");
    co_await expect_data(socket, "late");
  });
}

TEST_CASE("a sender waits for a peer that does not receive, and then all arrives in order") {
  constexpr int count = 2000;
  const auto item = [](int number) { return fmt::format("{:1000}", number); };
  int sent = 0;
  Site site(ws::Endpoint([&](ws::Socket& socket) -> leat::Task<> {
    for (; sent < count; ++sent) co_await socket.send(item(sent));
  }));
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    co_await leat::sleep(10s);
    CHECK(sent < 400);
    for (int number = 0; number < count; ++number) {
      co_await expect_data(socket, item(number));
    }
    co_await expect_data(socket, "(end)");
  });
}

TEST_CASE("the messages of tasks that send at once are not mixed") {
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket socket = co_await site.connect();
    const auto send = [&](char letter) -> leat::Task<> {
      const std::string text(100'000, letter);
      for (int round = 0; round < 3; ++round) co_await socket.send(text);
    };
    const auto receive = [&]() -> leat::Task<> {
      for (int round = 0; round < 6; ++round) {
        const std::string text = co_await next_data(socket);
        CHECK((text == std::string(100'000, text[0])));
      }
    };
    co_await leat::when_all(send('a'), send('b'), receive());
  });
}

TEST_CASE("a peer that breaks the protocol is told why, and ends only its own connection") {
  using namespace wire;
  const std::vector<std::pair<std::string, std::string>> breaches{
      {frame(last | text, "no mask", ""), "close 1002"},
      {frame(last | 0x40 | text, "reserved bit"), "close 1002"},
      {frame(last | 3, "unknown opcode"), "close 1002"},
      {frame(last | 11, "unknown opcode"), "close 1002"},
      {frame(last | more, "continues nothing"), "close 1002"},
      {frame(text, "one") + frame(last | text, "inside another"), "close 1002"},
      {frame(ping, "in fragments"), "close 1002"},
      {frame(last | ping, std::string(126, 'x')), "close 1002"},
      {header(last | binary, std::size_t{1} << 63), "close 1002"},
      {"\x82\xfe" + big_endian(1, 2) + "m4skx", "close 1002"},
      {frame(last | wire::close, "x"), "close 1002"},
      {closing(999), "close 1002"},
      {closing(1005), "close 1002"},
      {closing(1000, "\xff"), "close 1007"},
      {frame(last | text, "\xed\xa0\x80"), "close 1007"},
      {frame(last | text, "cut \xc3"), "close 1007"},
      {frame(last | text, std::string(100, 'a') + "\x80" + std::string(100, 'a')), "close 1007"},
      {frame(text, "refused before its end \xff...."), "close 1007"},
      {header(last | binary, std::size_t{1} << 40) + "x", "close 1009"},
  };
  Site site;
  site.run([&]() -> leat::Task<> {
    ws::Socket bystander = co_await site.connect();
    const Stopwatch watch;
    for (const auto& breach : breaches) {
      RawPeer peer = co_await site.connect_raw();
      co_await peer.send(frame(last | text, "before") + breach.first);
      Trace answers;
      while (answers.size() < 3) answers.push_back(co_await peer.next());
      INFO(fmt::format("{:?}", breach.first));
      CHECK(answers == Trace{"text before", breach.second, "(end)"});
    }
    CHECK(watch.elapsed() == 0s);
    co_await bystander.send("still here");
    co_await expect_data(bystander, "still here");
  });
  CHECK(site.log.lines.empty());
}
