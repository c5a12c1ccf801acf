#include <csignal>
#include <filesystem>
#include <numeric>
#include <random>

#include "fixture.hpp"

namespace redis_test {
namespace {

/// Polls until the server refuses PING with such an error.
Task<> until_refused(redis::Client& client, std::string prefix) {
  const leat::Deadline deadline(20s);
  while (true) {
    const auto reply = co_await leat::attempt(client.call("PING"));
    if (mentions(reply.message(), prefix)) co_return;
    REQUIRE_FALSE(deadline.expired());
    co_await leat::sleep(2ms);
  }
}

}  // namespace

IO_TEST("many tasks share a connection, and each gets its own reply in order") {
  Broker broker;
  support::Ints numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 1);
  co_await leat::when_all(numbers, [&](int n) -> Task<> {
    const redis::Reply count = co_await broker.client.call("INCR", "count");
    CHECK(count.integer() == n);
  });
  const redis::Reply stats = co_await broker.client.call("INFO", "clients");
  CHECK(mentions(stats.text(), "connected_clients:1\r"));
}

IO_TEST("values larger than every buffer go there and back") {
  Broker broker;
  const auto [set, got] = co_await leat::when_all(broker.client.call("SET", "k", support::flood()),
                                                  broker.client.call("GET", "k"));
  const bool same = got.text() == support::flood();
  CHECK(same);
}

IO_TEST("an error reply fails its call alone") {
  Broker broker;
  co_await broker.client.call("SET", "k", "text");
  const auto [bad, good] = co_await leat::when_all(leat::attempt(broker.client.call("XLEN", "k")),
                                                   broker.client.call("GET", "k"));
  CHECK(bad.error() == redis::Errc::rejected);
  CHECK(mentions(bad.message(), "XLEN: WRONGTYPE"));
  CHECK(good.text() == "text");
}

IO_TEST("a user, a password and a database hold for every connection") {
  Server server({"--requirepass", "sesame", "--user", "ann", "on", ">secret", "~*", "+client"});
  const support::CapturedLog log;
  redis::Options options = server.options();
  for (const char* wrong : {"", "guess"}) {
    options.password = wrong;
    redis::Client client(options);
    const auto reply = co_await leat::attempt(client.call("GET", "k"));
    CHECK(reply.error() == redis::Errc::denied);
  }

  options.password = "sesame";
  options.database = 3;
  redis::Client admin(options);
  options.user = "ann";
  options.password = "secret";
  options.database = 0;
  redis::Client ann(options);
  for (int connection = 0; connection < 2; ++connection) {
    const auto [first, second] =
        co_await leat::when_all(admin.call("CLIENT", "INFO"), ann.call("CLIENT", "INFO"));
    CHECK(mentions(first.text(), "db=3"));
    CHECK(mentions(second.text(), "user=ann"));
    server.kill();
    server.start();
    co_await leat::sleep(5ms);
  }
}

IO_TEST("a command that is under way when the server dies fails, and is not sent again") {
  Broker broker;
  co_await broker.client.call("PING");
  broker.server.signal(SIGSTOP);
  const auto restart = [&]() -> Task<> {
    co_await leat::sleep(20ms);
    broker.server.kill();
    broker.server.start();
  };
  const auto [cut_off, restarted] =
      co_await leat::when_all(leat::attempt(broker.client.call("INCR", "count")), restart);
  CHECK(cut_off.error() == redis::Errc::lost);
  const redis::Reply count = co_await broker.client.call("INCR", "count");
  CHECK(count.integer() == 1);
}

IO_TEST("a producer waits out a server that is away or full") {
  Broker broker;
  redis::Producer producer(broker.client, "jobs");
  broker.server.kill();
  const auto come_back = [&]() -> Task<> {
    co_await leat::sleep(30ms);
    broker.server.start({"--maxmemory", "1"});
    co_await broker.client.call("PING");
    co_await leat::sleep(30ms);
    co_await broker.client.call("CONFIG", "SET", "maxmemory", 0);
  };
  const auto [id, back] = co_await leat::when_all(producer.add("n", 7), come_back);
  const redis::Reply entries = co_await broker.client.call("XRANGE", "jobs", "-", "+");
  CHECK(entries.items().size() == 1);
  CHECK(entries[0][0].text() == id);
}

IO_TEST("an entry past a limit of the server fails, and those beside it are added once") {
  const std::string large(1'100'000, 'x');
  const std::string too_large(2'800'000, 'x');
  for (const char* limit : {"--client-query-buffer-limit", "--proto-max-bulk-len"}) {
    Broker broker({limit, "2mb"});
    redis::Producer producer(broker.client, "jobs");
    const auto [before, refused, after, small] = co_await leat::when_all(
        producer.add("n", large), leat::attempt(producer.add("n", too_large)),
        producer.add("n", large), producer.add("n", 1));
    CHECK((refused.error() == leat::Errc::too_large || mentions(refused.message(), "bulk length")));
    const redis::Reply length = co_await broker.client.call("XLEN", "jobs");
    CHECK(length.integer() == 3);
  }
}

IO_TEST("a client connects to a server that cannot save") {
  Broker broker({"--save", "3600", "1"});
  co_await broker.client.call("SET", "k", "v");
  std::filesystem::create_directory(broker.server.path("dump.rdb"));
  co_await broker.client.call("BGSAVE");
  co_await until_refused(broker.client, "MISCONF");
  redis::Client client(broker.server.options());
  const redis::Reply value = co_await client.call("GET", "k");
  CHECK(value.text() == "v");
}

IO_TEST("a client connects to a server that is busy, and can end its script") {
  for (const std::size_t database : {0U, 3U}) {
    Broker broker({"--lua-time-limit", "10"});
    redis::Options options = broker.server.options();
    options.database = database;
    redis::Client watcher(options);
    co_await watcher.call("SET", "k", "v");
    redis::Client client(options);
    const auto rescue = [&]() -> Task<> {
      co_await until_refused(watcher, "BUSY");
      const auto refused = co_await leat::attempt(client.call("GET", "k"));
      CHECK(mentions(refused.message(), "BUSY"));
      co_await client.call("SCRIPT", "KILL");
    };
    const auto [spun, rescued] = co_await leat::when_all(
        leat::attempt(broker.client.call("EVAL", "while true do end", 0)), rescue);
    CHECK(mentions(spun.message(), "killed"));
    const redis::Reply value = co_await client.call("GET", "k");
    CHECK(value.text() == "v");
  }
}

IO_TEST("a blocking pop that times out delivers its item or leaves it in the server") {
  Broker broker;
  std::minstd_rand random(5);
  const auto moment = [&] { return std::chrono::microseconds(random() % 4000); };
  const auto push = [&](std::string list) -> Task<> {
    co_await leat::sleep(moment());
    co_await broker.client.call("RPUSH", list, "item");
  };
  const auto race = [&](int task) -> Task<> {
    const std::string list = std::to_string(task);
    std::int64_t delivered = 0;
    for (int n = 0; n < 20; ++n) {
      const auto [popped, pushed] = co_await leat::when_all(
          leat::timeout(moment(), broker.client.call("BLPOP", list, 0)), push(list));
      delivered += popped.timed_out() ? 0 : 1;
    }
    const redis::Reply left = co_await broker.client.call("LLEN", list);
    CHECK(delivered + left.integer() == 20);
  };
  const support::Ints tasks{0, 1, 2, 3};
  co_await leat::when_all(tasks, race);

  const auto nothing = co_await leat::timeout(20ms, broker.client.call("BLPOP", "empty", 0));
  CHECK(nothing.timed_out());
  co_await push("empty");
  const redis::Reply left = co_await broker.client.call("LLEN", "empty");
  CHECK(left.integer() == 1);
}

IO_TEST("a blocking pop waits for as long as it says") {
  Broker broker;
  co_await broker.client.call("XGROUP", "CREATE", "jobs", "block", 0, "MKSTREAM");
  const std::vector<Strings> commands{
      {"BLPOP", "a", "b", "0.25"},
      {"blmove", "a", "b", "LEFT", "LEFT", "0.25"},
      {"XREADGROUP", "GROUP", "block", "a", "BLOCK", "250", "STREAMS", "jobs", ">"}};
  co_await leat::when_all(commands, [&](const Strings& words) -> Task<> {
    const support::Stopwatch watch;
    const redis::Reply reply = co_await broker.client.call(words);
    CHECK(reply.is_nil());
    CHECK(watch.elapsed() >= 250ms);
  });
  for (const char* time : {"soon", "-1", "nan"}) {
    const auto reply = co_await leat::attempt(broker.client.call("BLPOP", "a", time));
    CHECK(reply.error() == redis::Errc::rejected);
  }
}

IO_TEST("a blocking XREAD holds up no other command, and begins where the stream ended") {
  Broker broker;
  co_await broker.add(1);
  const auto add_later = [&]() -> Task<> {
    co_await leat::sleep(250ms);
    co_await broker.add(1, 1);
  };
  const auto [streams, added] = co_await leat::when_all(
      broker.client.call("XREAD", "BLOCK", 0, "STREAMS", "jobs", "absent", "$", "$"), add_later);
  const redis::Reply& entries = streams[0][1];
  REQUIRE(entries.items().size() == 1);
  CHECK(entries[0][1][1].text() == "1");

  // This one is added before the wait has reached the server.
  const auto [next, id] =
      co_await leat::when_all(broker.client.call("XREAD", "BLOCK", 0, "STREAMS", "jobs", "$"),
                              broker.client.call("XADD", "jobs", "*", "n", 2));
  CHECK(next[0][1][0][0].text() == id.text());
}

TEST_CASE("an idle client moves between loops, and outlives them") {
  const Server server;
  redis::Client client(server.options());
  std::int64_t count = 0;
  const auto increment = [&]() -> Task<> {
    count = (co_await client.call("INCR", "count")).integer();
  };
  leat::run(increment);
  leat::run({.threads = 2}, [&]() -> Task<> {
    for (std::size_t turn = 0; turn < 6; ++turn) {
      co_await leat::with_scope([&](leat::Scope& scope) -> Task<> {
        scope.spawn_on(turn % 2, increment);
        co_return;
      });
    }
  });
  CHECK(count == 7);
}

IO_TEST("an address that can never work fails at once") {
  redis::Client client({.address = "127.0.0.1", .timeout = 1h});
  const auto reply = co_await leat::attempt(client.call("PING"));
  CHECK(mentions(reply.message(), "127.0.0.1"));
}

}  // namespace redis_test
