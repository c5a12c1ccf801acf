// Consumers that feed a stage.

#include <stdexcept>

#include <leat/stages.hpp>

#include "fixture.hpp"

namespace redis_test {
namespace {

/// How many of 120 entries a consumer takes while its stage, with room for four, finishes none.
Task<std::int64_t> taken_by(
    std::function<Task<>(redis::Consumer&, leat::Stage<redis::Entry>&)> run) {
  Broker broker;
  co_await broker.add(120);
  leat::Event gate;
  int started = 0;
  leat::Stage<redis::Entry> stage({.capacity = 2, .min_workers = 2, .max_workers = 2},
                                  [&](const redis::Entry&) -> Task<> {
                                    ++started;
                                    co_await gate.wait();
                                  });
  redis::Consumer consumer(broker.server.options(), member("a"));
  std::int64_t taken = 0;
  const auto watch = [&]() -> Task<> {
    co_await until([&] { return stage.stats().queued == 2 && started == 2; });
    co_await leat::sleep(100ms);
    taken = co_await broker.pending();
    gate.set();
    co_await until([&] { return started == 120; });
    consumer.stop(20s);
  };
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(
      [&]() -> Task<> { co_await leat::when_all(run(consumer, stage), watch); });
  const std::int64_t pending = co_await broker.pending();
  CHECK(pending == 0);
  co_return taken;
}

}  // namespace

IO_TEST("a consumer that is given a stage holds only about what that has room for") {
  const std::int64_t taken =
      co_await taken_by([](redis::Consumer& consumer, leat::Stage<redis::Entry>& stage) {
        return consumer.run(stage);
      });
  CHECK(taken >= 4);
  CHECK(taken <= 6);
}

IO_TEST("a consumer whose handler waits for room in a stage leaves the backlog to others") {
  const std::int64_t taken =
      co_await taken_by([](redis::Consumer& consumer, leat::Stage<redis::Entry>& stage) {
        return consumer.run([&stage](const redis::Entry& entry) -> Task<> {
          co_await leat::timeout(1h, stage.call(entry));
        });
      });
  CHECK(taken == 16);
}

IO_TEST("an entry that fails in the consumer's stage becomes a dead letter") {
  Broker broker;
  co_await broker.add(5);
  int done = 0;
  leat::Stage<redis::Entry, int> stage({}, [&](const redis::Entry& entry) {
    if (entry.at("n") == "1") throw std::runtime_error("bad");
    CHECK(entry.weight() > sizeof(entry));
    return ++done;
  });
  redis::Consumer consumer(broker.server.options(), member("a"));
  const auto watch = [&]() -> Task<> {
    co_await until([&] { return done == 4; });
    co_await broker.until_none_pending();
    consumer.stop(20s);
  };
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> Task<> { co_await leat::when_all(consumer.run(stage), watch); });
  const Strings letters = co_await broker.dead_letters();
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].starts_with("n 1 "));
}

}  // namespace redis_test
