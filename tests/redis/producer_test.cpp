// Trimming, and confirmation by replicas.

#include <algorithm>
#include <csignal>
#include <random>

#include "fixture.hpp"

namespace redis_test {
namespace {

Task<> add_through(redis::Producer& producer, int count, Strings& ids) {
  for (int n = 0; n < count; ++n) ids.push_back(co_await producer.add("n", n));
}

Task<Strings> ids_in_stream(Broker& broker) {
  const redis::Reply entries = co_await broker.client.call("XRANGE", "jobs", "-", "+");
  Strings ids;
  for (const redis::Reply& entry : entries.items()) ids.push_back(entry[0].text());
  co_return ids;
}

/// Reads up to `count` entries in `group`, and gives their IDs.
Task<Strings> read_in(Broker& broker, std::string group, std::size_t count) {
  const redis::Reply streams = co_await broker.client.call("XREADGROUP", "GROUP", group, "a",
                                                           "COUNT", count, "STREAMS", "jobs", ">");
  Strings ids;
  if (streams.is_nil()) co_return ids;
  for (const redis::Reply& entry : streams[0][1].items()) ids.push_back(entry[0].text());
  co_return ids;
}

}  // namespace

IO_TEST("trimming spares what any group has not acknowledged, and takes the rest") {
  Broker broker({"--stream-node-max-entries", "4"});
  redis::Producer producer(broker.client, "jobs", {.max_length = 10});
  Strings added;
  co_await add_through(producer, 150, added);
  const Strings groups{"one", "two"};
  std::vector<Strings> needed(2, added);
  for (const std::string& group : groups) {
    co_await broker.client.call("XGROUP", "CREATE", "jobs", group, 0);
  }

  std::minstd_rand random(3);
  for (int round = 0; round < 12; ++round) {
    const std::size_t group = random() % 2;
    const Strings read = co_await read_in(broker, groups[group], 1 + random() % 300);
    // All but the last of these, and all that was left pending before.
    Strings& open = needed[group];
    const auto kept = read.empty() ? open.begin() : std::ranges::find(open, read.back());
    const Strings done(open.begin(), kept);
    open.erase(open.begin(), kept);
    co_await broker.client.call("XACK", "jobs", groups[group], "0-1", done);

    added.clear();
    co_await add_through(producer, 100, added);
    for (Strings& each : needed) each.insert(each.end(), added.begin(), added.end());
    const Strings& longest = needed[0].size() > needed[1].size() ? needed[0] : needed[1];
    const Strings left = co_await ids_in_stream(broker);
    REQUIRE(left.size() >= longest.size());
    CHECK(std::equal(longest.rbegin(), longest.rend(), left.rbegin()));
    CHECK(left.size() <= longest.size() + 5);
  }
}

IO_TEST("trimming leaves max_length entries, and by default bounds a stream too") {
  Broker broker;
  co_await broker.client.call(
      "EVAL", "for n = 1, 120000 do redis.call('XADD', KEYS[1], '*', 'n', n) end", 1, "jobs");
  co_await broker.client.call("XGROUP", "CREATE", "jobs", "workers", "$");
  const auto length_with = [&](redis::ProducerOptions options) -> Task<std::int64_t> {
    redis::Producer producer(broker.client, "jobs", options);
    co_await producer.add("n", 0);
    co_return (co_await broker.client.call("XLEN", "jobs")).integer();
  };
  std::int64_t length = co_await length_with({.max_length = 0});
  CHECK(length == 120'001);
  length = co_await length_with({});
  CHECK(length / 100 == 1000);
  length = co_await length_with({.max_length = 500});
  CHECK(length / 100 == 5);
}

IO_TEST("a producer that may not run scripts adds all the same, and says so once") {
  Broker broker({"--user", "ann", "on", ">secret", "~*", "+xadd"});
  redis::Client ann(
      {.address = broker.server.options().address, .user = "ann", .password = "secret"});
  redis::Producer producer(ann, "jobs");
  Strings ids;
  co_await add_through(producer, 250, ids);
  const auto says_so = [](const std::string& line) { return mentions(line, "not be trimmed"); };
  CHECK(std::ranges::count_if(broker.log.lines, says_so) == 1);
}

IO_TEST("with replicas, adding returns only once a replica has the entry, and adds it once") {
  Broker broker;
  const Server replica({"--replicaof", "127.0.0.1", broker.server.port()});
  redis::Producer producer(broker.client, "jobs", {.replicas = 1});
  co_await producer.add("n", -1);

  replica.signal(SIGSTOP);
  int confirmed = 0;
  const auto add = [&](int n) -> Task<> {
    co_await producer.add("n", n);
    ++confirmed;
  };
  const auto wake_replica = [&]() -> Task<> {
    co_await leat::sleep(300ms);
    CHECK(confirmed == 0);
    replica.signal(SIGCONT);
  };
  co_await leat::when_all(leat::when_all(support::Ints(200), add), wake_replica);
  redis::Client reader(replica.options());
  const redis::Reply length = co_await reader.call("XLEN", "jobs");
  CHECK(length.integer() == 201);
}

}  // namespace redis_test
