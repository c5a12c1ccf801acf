// Against real clusters. LEAT_REDIS_JOBS sets how many jobs the run with a failover has.

#include "cluster.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <random>
#include <set>
#include <stdexcept>

namespace redis_test {
namespace {

/// The count of such error replies that the primaries have given.
Task<int> errors(Cluster& cluster, std::string prefix) {
  const std::string label = "errorstat_" + prefix + ":count=";
  int count = 0;
  for (std::size_t index = 0; index < 3; ++index) {
    const std::string info = (co_await cluster[index].admin.call("INFO", "errorstats")).text();
    if (mentions(info, label)) count += std::stoi(info.substr(info.find(label) + label.size()));
  }
  co_return count;
}

Task<> check_that_commands_go_straight(Cluster& cluster, redis::Client& client) {
  std::minstd_rand random(4);
  const std::string_view alphabet("{}{}ab\0\xff", 8);
  for (int n = 0; n < 200; ++n) {
    std::string key;
    for (auto size = random() % 8; size > 0; --size) key += alphabet[random() % alphabet.size()];
    co_await client.call("xgroup", "CREATE", key, "streams", 0, "MKSTREAM");
    const redis::Reply id =
        co_await client.call("EVAL", "return redis.call('XADD', KEYS[1], '*', 'n', 1)", 1, key);
    const redis::Reply read = co_await client.call("XREADGROUP", "GROUP", "streams", "block",
                                                   "COUNT", 1, "STREAMS", key, ">");
    CHECK(read[0][1][0][0].text() == id.text());
    co_await client.call("DEL", key);
  }
  const int moved = co_await errors(cluster, "MOVED");
  CHECK(moved == 0);
  const auto across = co_await leat::attempt(client.call("MGET", "a", "b"));
  CHECK(mentions(across.message(), "CROSSSLOT"));
}

/// Moves a stream from primary 0 to primary 1, while it is written and read.
Task<> check_a_slot_that_moves(Cluster& cluster, redis::Client& client) {
  redis::ConsumerOptions options = member("a");
  options.stream = co_await cluster.key_on(0, "moving");
  const std::int64_t slot = (co_await client.call("CLUSTER", "KEYSLOT", options.stream)).integer();
  redis::Producer producer(client, options.stream);
  redis::Consumer consumer(cluster[2].server.options(), options);
  Strings added;
  Strings seen;
  const auto pass_some = [&]() -> Task<> {
    for (int n = 0; n < 20; ++n) {
      added.push_back(std::to_string(added.size()));
      co_await producer.add("n", added.back());
    }
    co_await until([&] { return seen.size() >= added.size(); });
  };
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    co_await pass_some();
    co_await cluster[1].admin.call("CLUSTER", "SETSLOT", slot, "IMPORTING", cluster[0].id);
    co_await cluster[0].admin.call("CLUSTER", "SETSLOT", slot, "MIGRATING", cluster[1].id);
    co_await pass_some();
    co_await cluster[0].admin.call("MIGRATE", "127.0.0.1", cluster[1].server.port(), options.stream,
                                   0, 20'000);
    co_await pass_some();
    for (const std::size_t index : {1U, 0U, 2U}) {
      co_await cluster[index].admin.call("CLUSTER", "SETSLOT", slot, "NODE", cluster[1].id);
    }
    co_await pass_some();
  });
  CHECK(seen == added);
  const auto [asked, moved] =
      co_await leat::when_all(errors(cluster, "ASK"), errors(cluster, "MOVED"));
  CHECK(asked >= 20);
  CHECK(moved > 0);
  CHECK(moved < 20);
}

Task<> check_other_ways_in(Cluster& cluster) {
  const std::string key = co_await cluster.key_on(2, "list");
  const Port nobody;
  std::set<std::string> dialled;
  redis::Options options{.address = "127.0.0.1:" + nobody.number};
  options.other_addresses.push_back(cluster[0].server.options().address);
  options.dial = [&](const std::string& address) {
    dialled.insert(address);
    return leat::TcpStream::connect(address);
  };
  redis::Client client(options);
  const auto [popped, pushed] =
      co_await leat::when_all(client.call("BLPOP", key, 0), client.call("RPUSH", key, "item"));
  CHECK(popped[1].text() == "item");
  CHECK(dialled.contains(cluster[2].server.options().address));

  redis::Client tied(
      {.dial = [&] { return leat::TcpStream::connect(options.other_addresses[0]); }});
  const auto refused = co_await leat::attempt(tied.call("LLEN", key));
  CHECK(mentions(refused.message(), "dial must take the address"));
}

/// A stream with its producer and its consumer, and what each of them has seen.
struct Shard {
  Shard(redis::Client& client, const redis::Options& server, const std::string& name)
      : stream(name),
        producer(client, name, {.max_length = 0, .replicas = 1}),
        consumer(server, {.stream = name,
                          .group = "workers",
                          .name = "a",
                          .reclaim_after = 1s,
                          .retry_delay = 10ms,
                          .replicas = 1}) {}

  std::string stream;
  redis::Producer producer;
  redis::Consumer consumer;
  /// The field n of each ID.
  std::map<std::string, std::string> confirmed;
  std::set<std::string> handled;
};

Task<std::map<std::string, std::string>> entries_of(redis::Client& client, std::string stream) {
  const redis::Reply rows = co_await client.call("XRANGE", stream, "-", "+");
  std::map<std::string, std::string> entries;
  for (const redis::Reply& row : rows.items()) entries[row[0].text()] = row[1][1].text();
  co_return entries;
}

}  // namespace

TEST_SUITE_BEGIN("cluster");

IO_TEST("commands find their server in a cluster, even while a slot moves") {
  const support::CapturedLog log;
  Cluster cluster(false, 30s);
  co_await cluster.form();
  redis::Client client(cluster[0].server.options());
  co_await client.call("PING");
  co_await check_that_commands_go_straight(cluster, client);
  co_await check_a_slot_that_moves(cluster, client);
  co_await check_other_ways_in(cluster);
}

IO_TEST("connections that are made late do not depend on the server that was named") {
  const support::CapturedLog log;
  Cluster cluster(false, 120s);
  co_await cluster.form();
  redis::Client client(cluster[0].server.options());
  co_await client.call("PING");
  redis::ConsumerOptions options = member("a");
  options.stream = co_await cluster.key_on(1, "outliving");
  const std::string list = co_await cluster.key_on(2, "outliving");
  redis::Consumer consumer(cluster[0].server.options(), options);
  Strings seen;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    const Strings clients{"CLIENT", "LIST"};
    co_await cluster.until_it_says(1, clients, "cmd=xreadgroup");
    // The consumer has yet to acknowledge anything, and the client has yet to block.
    cluster[0].server.kill();
    co_await client.call("XADD", options.stream, "*", "n", 1);
    co_await until([&] { return !seen.empty(); });
  });
  const redis::Reply pending = co_await client.call("XPENDING", options.stream, options.group);
  CHECK(pending[0].integer() == 0);

  co_await client.call("RPUSH", list, "item");
  const redis::Reply popped = co_await client.call("BLPOP", list, 1);
  CHECK(popped[1].text() == "item");
}

IO_TEST("killing a primary loses no job that was confirmed as replicated") {
  const char* const asked = std::getenv("LEAT_REDIS_JOBS");
  const int jobs = asked != nullptr ? std::stoi(asked) : 3000;
  const support::CapturedLog log;
  Cluster cluster(true, 1500ms);
  co_await cluster.form();
  // The only address that anyone is given is that of the server which dies.
  const redis::Options server = cluster[0].server.options();
  redis::Client client(server);
  std::deque<Shard> shards;
  for (std::size_t index = 0; index < 3; ++index) {
    const std::string stream = co_await cluster.key_on(index, "jobs");
    shards.emplace_back(client, server, stream);
  }

  int next = 0;
  int confirmed = 0;
  const auto produce = [&](int /*task*/) -> Task<> {
    while (next < jobs) {
      const int n = next++;
      Shard& shard = shards[static_cast<std::size_t>(n % 3)];
      const std::string id = co_await shard.producer.add("n", n);
      shard.confirmed[id] = std::to_string(n);
      ++confirmed;
    }
  };
  const auto consume = [&](Shard& shard) {
    return shard.consumer.run([&shard](const redis::Entry& entry) -> Task<> {
      if (entry.at("n") == "bad") throw std::runtime_error("bad");
      co_await leat::sleep(2ms);
      shard.handled.insert(entry.at("n"));
    });
  };
  const auto kill_primary = [&]() -> Task<> {
    const auto is_busy = [](const Shard& shard) { return !shard.handled.empty(); };
    co_await until([&] { return std::ranges::all_of(shards, is_busy); });
    while (confirmed < jobs / 3) co_await leat::sleep(1ms);
    cluster[0].server.kill();
    const Strings role{"INFO", "replication"};
    co_await cluster.until_it_says(3, role, "role:master");
    // It comes back empty, as the replica that the new primary needs in order to confirm anything.
    cluster[0].server.start();
  };
  const auto play = [&]() -> Task<> {
    co_await leat::when_all(leat::when_all(support::Ints(100), produce), kill_primary);
    for (Shard& shard : shards) co_await shard.producer.add("n", "bad");
    for (Shard& shard : shards) {
      co_await until([&] { return shard.handled.size() >= shard.confirmed.size(); });
      const leat::Deadline deadline(20s);
      for (std::size_t letters = 0; letters == 0 && !deadline.expired();) {
        co_await leat::sleep(10ms);
        letters = (co_await entries_of(client, shard.stream + ":dead")).size();
      }
      shard.consumer.stop(20s);
    }
  };
  co_await leat::when_all(leat::when_all(shards, consume), play);

  CHECK(confirmed == jobs);
  std::size_t stored = 0;
  for (const Shard& shard : shards) {
    const auto entries = co_await entries_of(client, shard.stream);
    stored += entries.size() - 1;
    CHECK(std::ranges::includes(entries, shard.confirmed));
    const auto was_handled = [&](const auto& entry) {
      return shard.handled.contains(entry.second);
    };
    CHECK(std::ranges::all_of(shard.confirmed, was_handled));
    const auto letters = co_await entries_of(client, shard.stream + ":dead");
    REQUIRE(letters.size() == 1);
    CHECK(letters.begin()->second == "bad");
  }
  MESSAGE(confirmed, " jobs were confirmed, and the streams hold ", stored);
}

TEST_SUITE_END();

}  // namespace redis_test
