// Consumers and servers that die.

#include <algorithm>
#include <set>
#include <stdexcept>

#include "fixture.hpp"

namespace redis_test {

IO_TEST("a consumer takes up its own pending entries at once, but not those that were deleted") {
  Broker broker;
  const Strings ids = co_await broker.add(600);
  co_await broker.abandon("a", 590);
  co_await broker.client.call("XTRIM", "jobs", "MINID", ids[5]);
  co_await broker.client.call("XDEL", "jobs", ids[300]);
  redis::ConsumerOptions options = member("a");
  options.max_held = 100;
  options.reclaim_after = 1h;
  redis::Consumer consumer(broker.server.options(), options);
  Strings seen;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    co_await until([&] { return seen.size() >= 594; });
    co_await broker.until_none_pending();
  });
  CHECK(seen.size() == 594);
  CHECK(seen[0] == "5");
}

IO_TEST("a dead consumer's entries are reclaimed, and a live one's are not, even after an outage") {
  Broker broker(durable());
  co_await broker.add(5);
  co_await broker.abandon("dead", 2);
  redis::ConsumerOptions options = member("slow");
  options.reclaim_after = 1s;
  options.max_held = 3;
  redis::Consumer slow(broker.server.options(), options);
  options.name = "idle";
  redis::Consumer idle(broker.server.options(), options);

  leat::Event gate;
  Strings held;
  Strings reclaimed;
  const auto hold = [&](const redis::Entry& entry) -> Task<> {
    held.push_back(entry.at("n"));
    co_await gate.wait();
  };
  const auto outage = [&]() -> Task<> {
    co_await leat::sleep(50ms);
    broker.server.kill();
    co_await leat::sleep(options.reclaim_after);
    broker.server.start();
    co_await until([&] { return reclaimed.size() >= 2; });
  };
  co_await run_beside(slow, hold, [&]() -> Task<> {
    co_await until([&] { return held.size() == 3; });
    co_await run_beside(idle, note_in(reclaimed), outage);
    gate.set();
  });
  CHECK(held == Strings{"2", "3", "4"});
  CHECK(reclaimed == Strings{"0", "1"});
  const auto pending = co_await broker.pending();
  CHECK(pending == 0);
}

IO_TEST(
    "entries that have seen many consumers die run one at a time, and at the limit not at all") {
  Broker broker;
  const Strings ids = co_await broker.add(4);
  co_await broker.abandon("a", 4);
  co_await broker.client.call("XCLAIM", "jobs", "workers", "a", 0, ids, "RETRYCOUNT", 9);
  co_await broker.client.call("XCLAIM", "jobs", "workers", "a", 0, ids[0], "RETRYCOUNT", 10);
  redis::Consumer consumer(broker.server.options(), member("a"));
  support::Ints counted;
  const auto handle = [&](const redis::Entry&) -> Task<> {
    const redis::Reply rows =
        co_await broker.client.call("XPENDING", "jobs", "workers", "-", "+", 9);
    const auto at_limit = [](const redis::Reply& row) { return row[3].integer() >= 10; };
    counted.push_back(static_cast<int>(std::ranges::count_if(rows.items(), at_limit)));
  };
  co_await run_beside(consumer, handle, [&] { return broker.until_none_pending(); });
  CHECK(counted == support::Ints{1, 1, 1});
  const Strings letters = co_await broker.dead_letters();
  REQUIRE(letters.size() == 1);
  CHECK(mentions(letters[0], "n 0 "));
}

IO_TEST("a dead consumer's name leaves the group, but only after its entries") {
  Broker broker;
  const Strings ids = co_await broker.add(3);
  co_await broker.abandon("dead", 2);
  co_await broker.client.call("XREADGROUP", "GROUP", "workers", "finished", "STREAMS", "jobs", ">");
  co_await broker.client.call("XACK", "jobs", "workers", ids[2]);
  redis::ConsumerOptions options = member("a");
  options.reclaim_after = 20ms;
  redis::Consumer consumer(broker.server.options(), options);
  Strings seen;
  Strings names;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    const leat::Deadline deadline(20s);
    while (names != Strings{"a"} && !deadline.expired()) {
      co_await leat::sleep(20ms);
      const redis::Reply all = co_await broker.client.call("XINFO", "CONSUMERS", "jobs", "workers");
      names.clear();
      for (const redis::Reply& each : all.items()) names.push_back(each[1].text());
    }
  });
  CHECK(names == Strings{"a"});
  CHECK(seen == Strings{"0", "1"});
}

IO_TEST("an entry with the largest count of deliveries becomes a dead letter") {
  for (const std::size_t max_deliveries : {std::size_t{10}, SIZE_MAX}) {
    Broker broker;
    const Strings ids = co_await broker.add(2);
    co_await broker.abandon("a", 2);
    // As XNACK FATAL leaves it.
    co_await broker.client.call("XCLAIM", "jobs", "workers", "a", 0, ids[0], "RETRYCOUNT",
                                INT64_MAX);
    redis::ConsumerOptions options = member("a");
    options.max_deliveries = max_deliveries;
    redis::Consumer consumer(broker.server.options(), options);
    Strings seen;
    co_await run_beside(consumer, note_in(seen), [&] { return broker.until_none_pending(); });
    CHECK(seen == Strings{"1"});
    const Strings letters = co_await broker.dead_letters();
    REQUIRE(letters.size() == 1);
    CHECK(letters[0].starts_with("n 0 "));
  }
}

IO_TEST("a failure while the server is away does not count against an entry") {
  Broker broker(durable());
  co_await broker.add(1);
  redis::ConsumerOptions options = member("a");
  options.max_attempts = 1;
  redis::Consumer consumer(broker.server.options(), options);
  int attempts = 0;
  const auto handle = [&](const redis::Entry&) -> Task<> {
    if (++attempts > 3) co_return;
    broker.server.kill();
    broker.server.start();
    throw std::runtime_error("the server is away");
  };
  co_await run_beside(consumer, handle, [&] { return until([&] { return attempts == 4; }); });
  const auto [letters, pending] = co_await leat::when_all(broker.dead_letters(), broker.pending());
  CHECK(letters.empty());
  CHECK(pending == 0);
}

IO_TEST("a consumer may start before its server, and outlives the loss of its group") {
  Broker broker;
  broker.server.kill();
  redis::Consumer consumer(broker.server.options(), member("a"));
  Strings seen;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    for (std::size_t life = 0; life < 2; ++life) {
      broker.server.kill();
      co_await leat::sleep(30ms);
      broker.server.start();
      co_await broker.add(1, static_cast<int>(life));
      co_await until([&] { return seen.size() > life; });
    }
    co_await broker.client.call("DEL", "jobs");
    co_await broker.add(1, 2);
    co_await until([&] { return seen.size() > 2; });
  });
  CHECK(seen == Strings{"0", "1", "2"});
}

IO_TEST("a producer on a busy client, and a consumer, follow the primary's name after a failover") {
  Broker old;
  const Server successor({"--replicaof", "127.0.0.1", old.server.port()});
  redis::Client admin(successor.options());
  std::string primary = old.server.options().address;
  const redis::Options by_name{.address = "primary:0",
                               .dial = [&] { return leat::TcpStream::connect(primary); }};
  redis::Client shared(by_name);
  redis::Consumer consumer(by_name, member("a"));
  Strings seen;
  const auto read = [&](int /*task*/) -> Task<> {
    // A replica serves these, so they give the client no reason to leave it.
    while (true) std::ignore = co_await leat::attempt(shared.call("GET", "key"));
  };
  const auto produce = [&]() -> Task<> {
    redis::Producer replicated(shared, "jobs", {.replicas = 1});
    for (int n = 0; n < 20; ++n) co_await replicated.add("n", n);
    co_await admin.call("REPLICAOF", "NO", "ONE");
    primary = successor.options().address;
    co_await old.client.call("REPLICAOF", "127.0.0.1", successor.port());
    redis::Producer producer(shared, "jobs");
    for (int n = 20; n < 40; ++n) co_await producer.add("n", n);
    co_await until([&] { return std::set(seen.begin(), seen.end()).size() == 40; });
  };
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    co_await leat::when_any(produce, leat::when_all(support::Ints(50), read));
  });
  const redis::Reply length = co_await admin.call("XLEN", "jobs");
  CHECK(length.integer() == 40);
}

}  // namespace redis_test
