#include <deque>
#include <exception>
#include <memory>
#include <span>

#include "helpers.hpp"

namespace {

void fail_on_three(int item) {
  if (item == 3) throw std::runtime_error("three");
}

leat::Task<> fail_on_three_later(int item) {
  co_await leat::sleep(1ms);
  fail_on_three(item);
}

/// Every move of it throws once `moves_left` has run out.
struct Brittle {
  Brittle(int given, int& moves) : number(given), moves_left(&moves) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  Brittle(Brittle&& other) : number(other.number), moves_left(other.moves_left) {
    if (--*moves_left < 0) throw std::runtime_error("move");
    other.number = -1;
  }

  int number;
  int* moves_left;
};

std::string refusal_of(leat::StageOptions options, auto handler) {
  options.name = "odd";
  const std::string message = misuse_in([&] { leat::Stage<int> stage(options, handler); });
  CHECK(says(message, "'odd'"));
  return message;
}

leat::Task<> check_that_it_stops(auto handler) {
  Ints dropped;
  leat::Stage<int> stage(fixed(1), handler);
  stage.on_drop(collect(dropped));
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 7; ++item) CHECK(stage.try_inject(item));
    co_await forever();
  }));
  CHECK(outcome.message() == "three");
  CHECK(dropped == Ints{4, 5, 6});
  CHECK(stage.stats().done == 3);
  CHECK(stage.stats().failed == 1);
  CHECK(is_balanced(stage.stats()));
}

}  // namespace

SIMULATED_TEST("a handler that throws stops everything, and run rethrows that") {
  co_await check_that_it_stops(fail_on_three);
  co_await check_that_it_stops(fail_on_three_later);
}

SIMULATED_TEST("with on_error the stage carries on") {
  Trace errors;
  leat::Stage<int> stage({}, fail_on_three_later);
  stage.on_error([&](std::exception_ptr e) { errors.push_back(leat::detail::Error(e).message()); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 10));
  CHECK(errors == Trace{"three"});
  CHECK(stage.stats().done == 9);
  CHECK(stage.stats().failed == 1);
}

SIMULATED_TEST("on_error sees the item of a handler that takes a reference") {
  Ints failed;
  leat::Stage<Token> stage({}, [](Token& item) { fail_on_three(item.value); });
  stage.on_error([&](std::exception_ptr /*error*/, Token& item) { failed.push_back(item.value); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 10; ++item) co_await stage.inject(Token(item));
  });
  CHECK(failed == Ints{3});
}

SIMULATED_TEST("an on_error that throws stops everything") {
  leat::Stage<int> stage({}, fail_on_three);
  stage.on_error([](std::exception_ptr /*error*/) { throw std::runtime_error("too many"); });
  stage.on_drop(ignore);
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await leat::attempt(supervisor.run(feed(stage, 10)));
  CHECK(outcome.message() == "too many");
  CHECK(stage.stats().failed == 1);
  CHECK(is_balanced(stage.stats()));
}

TEST_CASE("no later item of a key is handled after one whose error stops the stage") {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Ints started;
    leat::simulate({.seed = seed}, [&]() -> leat::Task<> {
      leat::Stage<int> stage(fixed(4), [&](int item) {
        started.push_back(item);
        return fail_on_three_later(item);
      });
      stage.key_by([](int /*item*/) { return 0; });
      stage.on_drop(ignore);
      leat::Supervisor supervisor(stage);
      (void)co_await leat::attempt(supervisor.run(feed(stage, 10)));
    });
    CHECK(started == first(4));
  }
}

TEST_CASE("options that make no sense are refused, with the stage's name and the reason") {
  CHECK(says(refusal_of({.min_workers = 3, .max_workers = 2}, ignore),
             "min_workers (3) is greater than max_workers (2)"));
  CHECK(says(refusal_of({.min_workers = 0, .max_workers = 0}, ignore), "max_workers is 0"));
  CHECK(says(refusal_of({.capacity = 0}, ignore), "capacity is 0"));
  CHECK(says(refusal_of({.shed_after = -1s}, ignore), "negative"));
  CHECK(says(refusal_of({.runs_on = leat::RunsOn::threads}, takes(1s)), "a coroutine needs"));

  const auto handler = [](std::span<int> /*items*/) {};
  CHECK(says(refusal_of({}, leat::batched({.size = 0}, handler)), "size of a batch"));
  CHECK(says(refusal_of({.shed_after = 1s}, leat::batched({.linger = 2s}, handler)), "linger"));
  CHECK(says(misuse_in([] { return leat::Supervisor({.scan_interval = 0s}); }), "scan_interval"));
}

TEST_CASE("combinations that cannot work are refused") {
  leat::Stage<int, int> ordered({.ordered = true}, identity);
  CHECK(says(misuse_in([&] { ordered.key_by(identity); }), "key_by and ordered"));

  leat::Stage<Token> owning({}, [](Token /*item*/) {});
  CHECK(says(misuse_in([&] { owning.on_error([](std::exception_ptr, Token&) {}); }), "take In&"));

  leat::Stage<int> classic({.tuning = leat::Tuning::classic}, ignore);
  leat::Supervisor supervisor(ordered, classic);
  CHECK(says(misuse_in([&] { supervisor.share_ceiling(ordered, classic); }), "no ceiling"));
  CHECK(says(misuse_in([&] { supervisor.share_ceiling(ordered, owning); }), "own stages"));
  CHECK(says(misuse_in([&] { return leat::Supervisor(classic); }), "already has a supervisor"));
}

SIMULATED_TEST("a stage that has no supervisor refuses items") {
  leat::Stage<int> orphan({.name = "orphan"}, ignore);
  const auto injected = co_await leat::attempt(orphan.inject(1));
  const auto called = co_await leat::attempt(orphan.call(1));
  CHECK(says(injected.message(), "'orphan': it belongs to no supervisor"));
  CHECK(called.error() == leat::Errc::misuse);
  CHECK(says(misuse_in([&] { return orphan.try_inject(1); }), "no supervisor"));

  leat::Stage<int, int> source({}, identity);
  source.set_next(orphan);
  leat::Supervisor supervisor(source);
  const auto ran = co_await leat::attempt(supervisor.run(feed(source, 1)));
  CHECK(ran.message() == injected.message());
  CHECK(source.stats().dropped == 1);
  CHECK(orphan.stats().accepted == 0);
}

SIMULATED_TEST("an output with no next stage is an error, even with on_error") {
  leat::Stage<int, int> stage({.name = "loose"}, identity);
  stage.on_error([](std::exception_ptr /*error*/) {});
  stage.on_drop(ignore);
  leat::Supervisor supervisor(stage);
  const auto ran = co_await leat::attempt(supervisor.run(feed(stage, 5)));
  CHECK(ran.error() == leat::Errc::misuse);
  CHECK(says(ran.message(), "'loose': it has an output and no next stage"));
  CHECK(stage.stats().done == 0);
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("a running stage takes no keys, and a supervisor runs once") {
  leat::Stage<int> stage({}, ignore);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(
      [&] { CHECK(says(misuse_in([&] { stage.key_by(identity); }), "before")); });
  const auto again = co_await leat::attempt(supervisor.run([] {}));
  CHECK(says(again.message(), "runs once"));
}

SIMULATED_TEST("wherever a move throws, no item is left hollow or uncounted") {
  const CapturedLog log;
  for (int limit = 0; limit < 40; ++limit) {
    int moves_left = limit;
    Ints seen;
    const auto see = [&](const Brittle& item) { seen.push_back(item.number); };
    leat::Stage<Brittle> stage({}, leat::batched({.size = 8}, [&](std::span<Brittle> items) {
                                 for (const Brittle& item : items) see(item);
                               }));
    stage.key_by([](const Brittle& item) { return item.number; });
    stage.on_drop(see);
    leat::Supervisor supervisor(stage);
    const auto ran = co_await leat::attempt(supervisor.run([&]() -> leat::Task<> {
      for (int item = 0; item < 12; ++item) co_await stage.inject(Brittle(item, moves_left));
    }));
    CHECK(static_cast<bool>(ran) == (limit >= 24));
    CHECK(sorted(seen) == first(std::clamp(limit - 12, 0, 12)));
    CHECK(is_balanced(stage.stats()));
  }
}

SIMULATED_TEST("a stage carries a container that only claims to be copyable") {
  using Box = std::deque<std::unique_ptr<int>>;
  leat::Stage<Box, Box> stage({}, [](Box box) { return box; });
  leat::Supervisor supervisor(stage);
  Box box(3);
  const Box back = co_await supervisor.run(stage.call(std::move(box)));
  CHECK(back.size() == 3);
}

SIMULATED_TEST("the item of a handler that fails or is cancelled is not taken for a finished one") {
  int made = 0;
  leat::Pool<int> pool(1, [&] { return ++made; });
  using Lease = leat::Pool<int>::Lease;
  leat::Stage<Lease> stage({}, [](Lease& lease) -> leat::Task<> {
    if (*lease == 1) throw std::runtime_error("half way");
    co_await leat::sleep(1h);
  });
  stage.on_error(ignore_error);
  leat::Supervisor supervisor(stage);
  (void)co_await leat::timeout(1s, supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 2; ++item) co_await stage.inject(co_await pool.acquire());
  }));
  CHECK(made == 2);
  const Lease last = co_await pool.acquire();
  CHECK(*last == 3);
}
