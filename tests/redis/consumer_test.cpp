// A consumer whose server stays up.

#include <stdexcept>

#include "fixture.hpp"

namespace redis_test {

IO_TEST("a consumer holds no more than its limit, and acknowledges only what is done") {
  Broker broker;
  co_await broker.add(50);
  redis::ConsumerOptions options = member("a");
  options.max_held = 8;
  redis::Consumer consumer(broker.server.options(), options);
  leat::Event gate;
  Strings seen;
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    seen.push_back(entry.at("n"));
    co_await gate.wait();
  };
  co_await run_beside(consumer, handle, [&]() -> Task<> {
    co_await until([&] { return seen.size() >= 8; });
    co_await leat::sleep(30ms);
    const auto pending = co_await broker.pending();
    CHECK(pending == 8);
    CHECK(seen.size() == 8);
    gate.set();
    co_await until([&] { return seen.size() == 50; });
  });
  const auto pending = co_await broker.pending();
  CHECK(pending == 0);
  for (std::size_t n = 0; n < seen.size(); ++n) CHECK(seen[n] == std::to_string(n));
}

IO_TEST("an entry that keeps failing becomes a dead letter, and one that recovers does not") {
  Broker broker;
  // The success of the last shows that the others do not fail for an outage.
  const Strings ids = co_await broker.add(4);
  redis::Consumer consumer(broker.server.options(), member("a"));
  std::vector<int> attempts(4);
  const auto handle = [&](const redis::Entry& entry) -> Task<> {
    const std::size_t n = std::stoul(entry.at("n"));
    const int attempt = ++attempts[n];
    if (n == 0 || (n == 1 && attempt < 5)) throw std::runtime_error("no luck");
    if (n == 2 && attempt < 8) throw std::system_error(leat::Errc::overloaded);
    co_return;
  };
  co_await run_beside(consumer, handle, [&]() -> Task<> {
    co_await until([&] { return attempts[0] > 0; });
    co_await broker.until_none_pending();
  });
  CHECK(attempts == support::Ints{5, 5, 8, 1});
  const Strings letters = co_await broker.dead_letters();
  CHECK(letters == Strings{"n 0 leat-id " + ids[0] + " leat-group workers leat-error no luck"});
}

IO_TEST("an entry whose dead letter is refused stays pending") {
  Broker broker;
  co_await broker.add(1);
  co_await broker.client.call("SET", "jobs:dead", "not a stream");
  redis::Consumer consumer(broker.server.options(), member("a"));
  const auto outcome = co_await leat::attempt(
      consumer.run([](const redis::Entry&) { return support::throw_after(0s, "no luck"); }));
  CHECK(mentions(outcome.message(), "WRONGTYPE"));
  const auto pending = co_await broker.pending();
  CHECK(pending == 1);
}

IO_TEST("an entry too large to read becomes a dead letter, and its neighbours are handled") {
  Broker broker;
  co_await broker.add(2);
  co_await broker.client.call("XADD", "jobs", "*", "n", std::string(200'000, 'x'));
  co_await broker.add(2, 2);
  redis::Options server = broker.server.options();
  server.max_reply = 100'000;
  redis::Consumer consumer(server, member("a"));
  Strings seen;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    co_await until([&] { return seen.size() == 4; });
    co_await broker.until_none_pending();
  });
  const Strings letters = co_await broker.dead_letters();
  REQUIRE(letters.size() == 1);
  CHECK(mentions(letters[0], "max_reply"));
}

IO_TEST("an entry too large for the server to send becomes a dead letter, and no other does") {
  Broker broker({"--client-output-buffer-limit", "normal", "300kb", "0", "0"});
  // Each of these can be sent, though not all at once.
  for (int n = 0; n < 8; ++n) {
    const std::string padding(n == 3 ? 600'000 : 100'000, 'x');
    co_await broker.client.call("XADD", "jobs", "*", "n", n, "padding", padding);
  }
  redis::Consumer consumer(broker.server.options(), member("a"));
  Strings seen;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    co_await until([&] { return seen.size() == 7; });
    co_await broker.until_none_pending();
  });
  CHECK(seen.size() == 7);
  const Strings letters = co_await broker.dead_letters();
  REQUIRE(letters.size() == 1);
  CHECK(mentions(letters[0], "client-output-buffer-limit"));
}

IO_TEST("the entries and dead letters that version 0.1.0 stored open whole") {
  using Fields = decltype(redis::Entry::fields);
  const Fields job{
      {"n", "1"}, {"n", std::string("\0\r\n\xff", 4)}, {"", support::patterned(70'000)}};
  Fields letter = job;
  letter.insert(letter.end(),
                {{"leat-id", "1-1"}, {"leat-group", "workers"}, {"leat-error", "no"}});
  // As its producer and its consumer wrote them, with the first entry left pending.
  Broker broker;
  co_await broker.client.call("XADD", "jobs", "*", job);
  co_await broker.client.call("XADD", "jobs", "MAXLEN", "~", 9, "*", job);
  co_await broker.abandon("a", 1);
  co_await broker.client.call("XADD", "jobs:dead", "*", letter);

  const auto check = [&](std::string stream, std::vector<Fields> expected) -> Task<> {
    redis::ConsumerOptions options = member("a");
    options.stream = std::move(stream);
    redis::Consumer consumer(broker.server.options(), options);
    std::vector<Fields> opened;
    co_await consumer.run([&](const redis::Entry& entry) -> Task<> {
      opened.push_back(entry.fields);
      if (opened.size() == expected.size()) consumer.stop(20s);
      co_return;
    });
    const bool same = opened == expected;
    CHECK(same);
  };
  co_await check("jobs", std::vector(2, job));
  co_await check("jobs:dead", std::vector(1, letter));
}

IO_TEST("a graceful stop finishes what it can, and hands the rest back uncounted") {
  Broker broker;
  const Strings ids = co_await broker.add(2);
  redis::ConsumerOptions options = member("a");
  options.reclaim_after = 1h;
  redis::Consumer consumer(broker.server.options(), options);
  co_await consumer.run([&](const redis::Entry& entry) -> Task<> {
    consumer.stop(500ms);
    co_await leat::sleep(entry.id == ids[0] ? 10ms : 1h);
  });
  const redis::Reply left =
      co_await broker.client.call("XPENDING", "jobs", "workers", "IDLE", 3'600'000, "-", "+", 9);
  REQUIRE(left.items().size() == 1);
  CHECK(left[0][0].text() == ids[1]);
  CHECK(left[0][3].integer() == 0);
  const auto pending = co_await broker.pending();
  CHECK(pending == 1);
}

IO_TEST("a new group may start at the end of its stream") {
  Broker broker;
  co_await broker.add(3);
  redis::ConsumerOptions options = member("a");
  options.start = "$";
  redis::Consumer consumer(broker.server.options(), options);
  Strings seen;
  co_await run_beside(consumer, note_in(seen), [&]() -> Task<> {
    while (seen.empty()) co_await broker.add(1, 7);
  });
  CHECK(seen[0] == "7");
}

IO_TEST("a consumer that the server refuses fails, and does not try for ever") {
  Broker broker;
  co_await broker.client.call("SET", "jobs", "not a stream");
  redis::Consumer consumer(broker.server.options(), member("a"));
  Strings seen;
  const auto outcome = co_await leat::attempt(consumer.run(note_in(seen)));
  CHECK(mentions(outcome.message(), "WRONGTYPE"));
  CHECK(support::error_of([] { return redis::Consumer({}, member("")); }) == leat::Errc::misuse);
}

}  // namespace redis_test
