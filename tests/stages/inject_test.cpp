#include <cstdint>
#include <memory>
#include <optional>

#include "helpers.hpp"

SIMULATED_TEST("a serial pipeline gives every item once, in order") {
  Ints stored;
  leat::Stage<std::string, int> parse(fixed(1, 7),
                                      [](const std::string& s) { return std::stoi(s); });
  leat::Stage<int> store(fixed(1, 3), [&](int item) -> leat::Task<> {
    if (item % 100 == 0) co_await leat::sleep(1ms);
    stored.push_back(item);
  });
  parse.set_next(store);
  leat::Supervisor supervisor(parse, store);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 2000; ++item) co_await parse.inject(std::to_string(item));
  });
  CHECK(stored == first(2000));
  CHECK(parse.stats().done == 2000);
  CHECK(is_balanced(parse.stats()));
  CHECK(is_balanced(store.stats()));
}

SIMULATED_TEST("a full stage refuses try_inject, and the item is still the caller's") {
  leat::Stage<Token> stage(fixed(1, 3), [](Token& /*item*/) { return leat::sleep(1s); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await stage.inject(Token(0));
    co_await leat::sleep(1ms);
    for (int item = 1; item <= 3; ++item) CHECK(stage.try_inject(Token(item)));
    Token extra(4);
    CHECK_FALSE(stage.try_inject(std::move(extra)));
    CHECK(extra.value == 4);
    CHECK(stage.stats().queued == 3);
    CHECK(stage.stats().busy == 1);
  });
  CHECK(stage.stats().accepted == 4);
  CHECK(stage.stats().refused == 1);
}

SIMULATED_TEST("an inject that times out leaves the item with the caller") {
  leat::Stage<Token> stage(fixed(1, 1), [](Token& /*item*/) { return leat::sleep(1s); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await stage.inject(Token(0));
    co_await stage.inject(Token(1));
    Token late(2);
    const auto outcome = co_await leat::timeout(10ms, stage.inject(std::move(late)));
    CHECK(outcome.timed_out());
    CHECK(late.value == 2);
  });
  CHECK(stage.stats().accepted == 2);
}

SIMULATED_TEST("a slow last stage holds back the injector of the first") {
  leat::Stage<int, int> quick({.capacity = 10}, identity);
  leat::Stage<int> slow(fixed(1, 10), takes(10ms));
  quick.set_next(slow);
  leat::Supervisor supervisor(quick, slow);
  std::uint64_t most_inside = 0;
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 500; ++item) {
      co_await quick.inject(item);
      most_inside = std::max(most_inside, quick.stats().accepted - slow.stats().done);
    }
  });
  // Two queues, and an item in the hands of each worker.
  CHECK(most_inside <= 22);
  CHECK(slow.stats().done == 500);
}

SIMULATED_TEST("a handler that gives std::optional filters") {
  Ints kept;
  leat::Stage<int, int> plain({},
                              [](int n) { return n % 2 == 0 ? std::optional(n) : std::nullopt; });
  leat::Stage<int, int> waiting({}, [](int n) -> leat::Task<std::optional<int>> {
    co_return n % 3 == 0 ? std::optional(n) : std::nullopt;
  });
  leat::Stage<int> sink({}, collect(kept));
  plain.set_next(waiting);
  waiting.set_next(sink);
  leat::Supervisor supervisor(plain, waiting, sink);
  co_await supervisor.run(feed(plain, 20));
  CHECK(kept == Ints{0, 6, 12, 18});
  CHECK(plain.stats().done == 20);
  CHECK(waiting.stats().done == 10);
}

SIMULATED_TEST("items and handlers need only be movable") {
  Ints seen;
  leat::Stage<Token, Token> add(
      {}, [step = std::make_unique<int>(1)](Token item) { return Token(item.value + *step); });
  leat::Stage<Token> sink({}, [&](Token&& item) { seen.push_back(item.value); });
  add.set_next(sink);
  leat::Supervisor supervisor(add, sink);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = -1; item < 99; ++item) co_await add.inject(Token(item));
  });
  CHECK(seen == first(100));
}

SIMULATED_TEST("the greatest capacity and max_workers cost nothing, and are still tuned") {
  Overlap overlap;
  leat::Stage<int> stage({.capacity = SIZE_MAX, .max_workers = SIZE_MAX},
                         [&](int /*item*/) { return overlap.stay(1ms); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 10'000));
  CHECK(stage.stats().done == 10'000);
  CHECK(overlap.peak > 32);
}

SIMULATED_TEST("after the end, every way in fails with Errc::closed") {
  leat::Stage<int> stage({.name = "late"}, ignore);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 100));
  const auto injected = co_await leat::attempt(stage.inject(1));
  const auto called = co_await leat::attempt(stage.call(1));
  CHECK(injected.error() == leat::Errc::closed);
  CHECK(says(injected.message(), "'late'"));
  CHECK(called.error() == leat::Errc::closed);
  CHECK(error_of([&] { return stage.try_inject(1); }) == leat::Errc::closed);
  CHECK(stage.stats().accepted == 100);
}
