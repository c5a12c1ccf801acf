// The client against a server that is played by hand, on virtual time.

#include <map>
#include <random>

#include <fmt/ranges.h>

#include "script.hpp"

namespace redis_test {
namespace {

/// Answers the greeting. After that nothing can be written to it, though it stays open.
struct Jamming {
  Task<std::size_t> read(std::span<char> room) {
    while (writes == 0) co_await leat::yield();
    if (std::exchange(greeted, true)) co_await support::forever();
    co_return std::string_view("+PONG\r\n").copy(room.data(), room.size());
  }
  Task<> write(std::span<const char> /*bytes*/) {
    if (++writes > 1) throw std::runtime_error("jammed");
    co_return;
  }

  int writes = 0;
  bool greeted = false;
};

Task<leat::Result<redis::Reply>> parse(std::string bytes, std::size_t capacity = 65'536) {
  Script script({.max_reply = 4'000'000}, capacity);
  co_return co_await script.answered_with(std::move(bytes));
}

std::string nested(int depth) {
  std::string bytes;
  for (int level = 0; level < depth; ++level) bytes += "*1\r\n";
  return bytes + ":1\r\n";
}

/// Many tasks make calls with short timeouts, to a server that echoes after short pauses.
Task<> race_timeouts(unsigned seed) {
  Script script({.max_backlog = 100}, 7);
  std::minstd_rand random(seed);
  const auto moment = [&] { return std::chrono::milliseconds(random() % 12); };
  int answered = 0;
  int abandoned = 0;
  const auto serve = [&]() -> Task<> {
    co_await script.greet();
    while (true) {
      const std::string command = co_await script.command();
      co_await leat::sleep(moment() / 6);
      co_await script.say("+" + command + "\r\n");
    }
  };
  const auto caller = [&](int first) -> Task<> {
    for (int n = first; n < first + 20; ++n) {
      const auto reply = co_await leat::timeout(moment(), script.client.call("ECHO", n));
      ++(reply.timed_out() ? abandoned : answered);
      if (!reply.timed_out()) CHECK(reply.value().text() == fmt::format("ECHO {}", n));
    }
  };
  const auto call = [&]() -> Task<> {
    co_await script.client.call("ECHO", "connected");
    co_await leat::when_all(caller(0), caller(100), caller(200), caller(300), caller(400));
  };
  co_await leat::when_any(call, serve);
  CHECK(answered > 0);
  CHECK(abandoned > 0);
  CHECK(script.dials.size() == 1);
}

}  // namespace

TEST_SUITE_BEGIN("wire");

TEST_CASE("arguments of every kind become bulk strings") {
  const std::map<std::string, int> pairs{{"a", 1}, {"b", -2}};
  const std::vector<std::byte> bytes{std::byte{0}, std::byte{'\n'}};
  const auto command = leat::detail::redis::command("X", pairs, Strings(), "", 0.5, bytes);
  using namespace std::string_view_literals;
  CHECK(command.bytes() ==
        "*8\r\n$1\r\nX\r\n$1\r\na\r\n$1\r\n1\r\n$1\r\nb\r\n$2\r\n-2\r\n"
        "$0\r\n\r\n$3\r\n0.5\r\n$2\r\n\0\n\r\n"sv);
}

SIMULATED_TEST("a reply is the same however it is cut up") {
  for (const std::size_t capacity : {1U, 5U, 1000U}) {
    const redis::Reply reply = *co_await parse(
        "*7\r\n+OK\r\n:-5\r\n$4\r\na\r\nb\r\n$-1\r\n*2\r\n*0\r\n$2\r\n42\r\n-ERR no\r\n*-1\r\n",
        capacity);
    CHECK(reply[0].text() == "OK");
    CHECK(reply[1].integer() == -5);
    CHECK(reply[2].text() == "a\r\nb");
    CHECK(reply[3].is_nil());
    CHECK(reply[4][0].items().empty());
    CHECK(reply[4][1].integer() == 42);
    CHECK(reply[5].kind() == redis::Reply::Kind::error);
    CHECK(reply[6].is_nil());
    CHECK(support::error_of([&] { return reply[7]; }) == leat::Errc::malformed);
    CHECK(support::error_of([&] { return reply[0].integer(); }) == leat::Errc::malformed);
    CHECK(support::error_of([&] { return reply[3].text(); }) == leat::Errc::malformed);
  }
}

SIMULATED_TEST("a reply past a limit is refused at once") {
  const support::Stopwatch watch;
  const Strings replies{"$4000001\r\nx", "*2000000000\r\n", "*2\r\n*60000\r\n*60000\r\n",
                        "+" + std::string(1'100'000, 'x'), nested(65)};
  for (const std::string& bytes : replies) {
    const auto reply = co_await parse(bytes);
    CHECK(reply.error() == leat::Errc::too_large);
  }
  CHECK(watch.elapsed() == 0s);
  const auto deep = co_await parse(nested(8));
  CHECK(deep.message() == "");
  const auto large = co_await parse("$4000000\r\n" + std::string(4'000'000, 'x') + "\r\n");
  CHECK(large->text().size() == 4'000'000);
}

SIMULATED_TEST("a reply that is not RESP2 is malformed, and the next call connects again") {
  Script script;
  for (const char* bytes : {"HTTP/1.1 400\r\n", ":x\r\n", "$-7\r\n", "*1\r\n#t\r\n", "%0\r\n"}) {
    const auto reply = co_await script.answered_with(bytes);
    CHECK(reply.error() == leat::Errc::malformed);
  }
  CHECK(script.dials.size() == 5);
}

TEST_CASE("a call that times out never gives its reply to another") {
  for (unsigned seed = 1; seed <= 20; ++seed) leat::simulate({.seed = seed}, race_timeouts, seed);
}

SIMULATED_TEST("a silent server is noticed, even by callers that each give up sooner") {
  Script script({.timeout = 10s});
  const support::Stopwatch watch;
  const auto call = [&]() -> Task<std::error_code> {
    while (true) {
      const auto reply = co_await leat::timeout(3s, leat::attempt(script.client.call("GET", "k")));
      if (!reply.timed_out()) co_return reply.value().error();
    }
  };
  const auto [code, greeted] = co_await leat::when_all(call, script.greet());
  CHECK(code == redis::Errc::lost);
  CHECK(watch.elapsed() == 10s);
}

SIMULATED_TEST("a command that the server never takes fails its call, and logs no warning") {
  Script script;
  const auto [reply, greeted] = co_await leat::when_all(
      leat::attempt(script.client.call("ECHO", support::patterned(200'000))), script.greet());
  CHECK(reply.error() == redis::Errc::lost);
  CHECK_FALSE(mentions(fmt::format("{}", script.log.lines), "unsent"));
}

SIMULATED_TEST("a send that fails while the stream stays open fails its call within the timeout") {
  redis::Client client({.dial = []() -> Task<Jamming> { co_return Jamming(); }, .timeout = 10s});
  const support::Stopwatch watch;
  const auto reply = co_await leat::attempt(client.call("GET", "k"));
  CHECK(reply.error() == redis::Errc::lost);
  CHECK(mentions(reply.message(), "jammed"));
  CHECK(watch.elapsed() <= 10s);
}

SIMULATED_TEST("a server that is still taking a large command is not silent") {
  Script script({.timeout = 10s});
  const std::string value(3'000'000, 'x');
  const auto serve = [&]() -> Task<> {
    co_await script.greet();
    co_await script.take_slowly(leat::detail::redis::command("ECHO", value).bytes().size(), 1s);
    co_await script.say("+OK\r\n");
  };
  const support::Stopwatch watch;
  const auto [reply, served] = co_await leat::when_all(script.client.call("ECHO", value), serve);
  CHECK(reply.text() == "OK");
  CHECK(watch.elapsed() > 40s);
}

SIMULATED_TEST("commands past the backlog wait, and are not sent if they are cancelled") {
  Script script({.max_backlog = 1});
  const auto call = [&]() -> Task<> {
    co_await leat::when_all(script.client.call("FIRST"),
                            leat::timeout(1s, script.client.call("SECOND")),
                            script.client.call("THIRD"));
  };
  const auto serve = [&]() -> Task<> {
    co_await script.greet();
    for (const std::string expected : {"FIRST", "THIRD"}) {
      const std::string command = co_await script.command();
      CHECK(command == expected);
      co_await leat::sleep(2s);
      co_await script.say("+OK\r\n");
    }
  };
  co_await leat::when_all(call, serve);
}

SIMULATED_TEST("attempts to connect back off, and end at the timeout with their cause") {
  Script script({.timeout = 10s});
  script.refusing = true;
  const support::Stopwatch watch;
  const auto reply = co_await leat::attempt(script.client.call("PING"));
  CHECK(reply.error() == redis::Errc::unavailable);
  CHECK(mentions(reply.message(), "refused"));
  CHECK(watch.elapsed() > 9s);
  CHECK(watch.elapsed() <= 10s);
  CHECK(script.dials[1] - script.dials[0] <= 10ms);
  CHECK(script.dials.size() < 50);
  CHECK(script.log.lines.size() == 1);
}

SIMULATED_TEST("a command waits for a server that is loading its data") {
  Script script;
  const auto serve = [&]() -> Task<> {
    for (int i = 0; i < 3; ++i) co_await script.greet("-LOADING Redis is loading\r\n");
    co_await script.greet();
    co_await script.say("+" + co_await script.command() + "\r\n");
  };
  const auto [reply, served] = co_await leat::when_all(script.client.call("GET", "k"), serve);
  CHECK(reply.text() == "GET k");
}

SIMULATED_TEST("a producer leaves a server that has become a replica") {
  Script script;
  redis::Producer producer(script.client, "s", {.max_length = 0});
  const auto serve = [&]() -> Task<> {
    for (const char* reply : {"-READONLY not here\r\n", "$3\r\n1-0\r\n"}) {
      co_await script.greet();
      const std::string command = co_await script.command();
      CHECK(command == "XADD s * n 1");
      co_await script.say(reply);
    }
  };
  const auto [id, served] = co_await leat::when_all(producer.add("n", 1), serve);
  CHECK(id == "1-0");
}

SIMULATED_TEST("an idle client notices that its server has gone, and loses no command to that") {
  Script script;
  for (int life = 0; life < 3; ++life) {
    const auto reply = co_await script.answered_with("+OK\r\n");
    CHECK(reply.message() == "");
    co_await leat::sleep(1h);
    script.hang_up();
    co_await leat::sleep(1ms);
  }
  CHECK(script.dials.size() == 3);
}

SIMULATED_TEST("a command that would upset the connection for others is not sent") {
  Script script;
  const std::vector<Strings> commands{{"subscribe", "a", "b"},    {"MULTI"},       {"QUIT"},
                                      {"Client", "Reply", "off"}, {"SELECT", "1"}, {}};
  for (const Strings& words : commands) {
    const auto reply = co_await leat::attempt(script.client.call(words));
    CHECK(reply.error() == leat::Errc::misuse);
  }
  CHECK(script.dials.empty());
}

SIMULATED_TEST("a password is in no message, even if the server repeats it") {
  Script script({.password = "hunter2"});
  const auto [reply, greeted] =
      co_await leat::when_all(leat::attempt(script.client.call("PING")),
                              script.greet("-ERR unknown command 'AUTH', with 'hunter2'\r\n"));
  CHECK(reply.error() == redis::Errc::denied);
  CHECK_FALSE(mentions(fmt::format("{} {}", reply.message(), script.log.lines), "hunter2"));

  const auto url = support::outcome_of([] { redis::Client({.address = "redis://:hunter2@h:1"}); });
  CHECK(url.error() == leat::Errc::misuse);
  CHECK_FALSE(mentions(url.message(), "hunter2"));
}

TEST_SUITE_END();

}  // namespace redis_test
