// What a scope's tasks may borrow, and for how long.

#include <memory>

#include "support/loops.hpp"

using namespace support;

namespace {

/// A task that takes a second to end once it is cancelled.
leat::Task<> end_slowly(Trace& trace, std::string name) {
  const Witness witness(trace, std::move(name));
  co_await leat::finally(forever(), leat::sleep(1s));
}

leat::Task<> wait_in_inner_frame(Trace& trace) {
  const Witness witness(trace, "inner");
  co_await forever();
}

}  // namespace

SIMULATED_TEST("what a scope makes outlives its tasks, and goes in reverse order") {
  for (const bool body_throws : {false, true}) {
    Trace trace;
    (void)co_await leat::attempt(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      (void)scope.make<Witness>(trace, "first");
      (void)scope.make<Witness>(trace, "second");
      const Witness local(trace, "local");
      scope.spawn([&]() -> leat::Task<> { co_await leat::timeout(5s, end_slowly(trace, "task")); });
      co_await leat::yield();
      if (body_throws) throw std::runtime_error("no");
    }));
    CHECK(trace == Trace{"local", "task", "second", "first"});
  }
}

SIMULATED_TEST("make forwards its arguments, and its objects need not move") {
  const int total = co_await leat::with_scope([](leat::Scope& scope) -> leat::Task<int> {
    auto& numbers = scope.make<leat::Channel<int>>(64);
    const auto& token = scope.make<Token>(Token(3));
    scope.spawn([&]() -> leat::Task<> { co_await numbers.send(int{token.value}); });
    co_return (co_await numbers.receive()).value();
  });
  CHECK(total == 3);
}

SIMULATED_TEST("a scope's objects and its body go when it ends, though it is an operand") {
  Trace trace;
  const auto look_later = [&]() -> leat::Task<> {
    co_await leat::sleep(1s);
    CHECK(trace == Trace{"made", "captured"});
  };
  auto body = [&, captured = Witness(trace, "captured")](leat::Scope& scope) {
    (void)scope.make<Witness>(trace, "made");
  };
  co_await leat::when_all(leat::with_scope(std::move(body)), look_later);
}

SIMULATED_TEST("what a scope has made learns how the scope ended") {
  struct Probe {
    explicit Probe(bool& result) : seen(result) {}
    ~Probe() { seen = leat::failed_or_cancelled(); }
    bool& seen;
  };
  for (const leat::Duration failure : {1s, 3s}) {
    bool seen = false;
    (void)co_await leat::attempt(leat::timeout(2s, leat::with_scope([&](leat::Scope& scope) {
                                                 (void)scope.make<Probe>(seen);
                                                 scope.spawn(throw_after, failure, "no");
                                               })));
    CHECK(seen);
    co_await leat::with_scope([&](leat::Scope& scope) { (void)scope.make<Probe>(seen); });
    CHECK_FALSE(seen);
  }
}

LOOPS_TEST(3, "tasks on several loops make objects in one scope") {
  const auto alive = std::make_shared<int>();
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    co_await leat::on_each_loop([&] {
      for (int count = 0; count < 1000; ++count) (void)scope.make<std::shared_ptr<int>>(alive);
    });
    CHECK(alive.use_count() == 3001);
  });
  CHECK(alive.use_count() == 1);
}

SIMULATED_TEST("join waits for the tasks and for theirs, and the scope stays open") {
  co_await leat::with_scope([](leat::Scope& scope) -> leat::Task<> {
    co_await scope.join();
    int total = 0;
    const auto add = [&](int amount) -> leat::Task<> { total += co_await value_after(1s, amount); };
    for (const int expected : {3, 6}) {
      scope.spawn([&]() -> leat::Task<> {
        co_await add(1);
        scope.spawn_anywhere(add, 2);
      });
      co_await scope.join();
      CHECK(total == expected);
    }
  });
}

SIMULATED_TEST("a body does not get past a join whose task has failed") {
  for (const leat::Duration delay : {0s, 1s}) {
    const auto result =
        co_await leat::attempt(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
          scope.spawn_anywhere([delay]() -> leat::Task<> {
            if (delay > 0s) co_await leat::sleep(delay);
            throw std::runtime_error("no");
          });
          co_await scope.join();
          FAIL_CHECK("the body went on");
        }));
    CHECK(result.message() == "no");
  }
}

SIMULATED_TEST("a join can time out, and leaves the tasks running") {
  co_await leat::with_scope([](leat::Scope& scope) -> leat::Task<> {
    const Stopwatch watch;
    scope.spawn(value_after, 3s, 0);
    const auto both = co_await leat::when_all(leat::timeout(1s, scope.join()), scope.join());
    CHECK(std::get<0>(both).timed_out());
    CHECK(watch.elapsed() == 3s);
  });
}

LOOPS_TEST(2, "join is refused to a task of the scope, and to another loop") {
  co_await leat::with_scope([](leat::Scope& scope) -> leat::Task<> {
    const auto try_to_join = [&]() -> leat::Task<> {
      const auto result = co_await leat::attempt(scope.join());
      CHECK(result.error() == leat::Errc::misuse);
    };
    scope.spawn(try_to_join);
    co_await leat::on_loop(1, try_to_join);
    co_await scope.join();
  });
}

SIMULATED_TEST("when a task fails, the body's locals outlive the others, but its callees' do not") {
  Trace trace;
  const auto result = co_await leat::attempt(leat::with_scope([&](auto& scope) -> leat::Task<> {
    const Witness local(trace, "local");
    scope.spawn(end_slowly, std::ref(trace), "task");
    scope.spawn(throw_after, 1s, "no");
    co_await wait_in_inner_frame(trace);
  }));
  CHECK(result.message() == "no");
  CHECK(trace == Trace{"inner", "task", "local"});
}

TEST_CASE("a cancelled body's locals outlive its tasks, under any schedule") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Trace trace;
    const auto body = [&](leat::Scope& scope) -> leat::Task<> {
      const Witness local(trace, "local");
      scope.spawn(wait_in_inner_frame, std::ref(trace));
      scope.spawn_anywhere(end_slowly, std::ref(trace), "task");
      co_await leat::sleep(1s);
      if (seed % 2 == 0) scope.cancel();
      co_await scope.join();
    };
    leat::simulate({.seed = seed}, [&] { return leat::timeout(2s, leat::with_scope(body)); });
    CHECK(trace == Trace{"inner", "task", "local"});
  }
}

LOOPS_TEST(2, "a cancelled body's locals outlive its tasks on other loops") {
  Trace trace;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    const Witness local(trace, "local");
    leat::Event started;
    scope.spawn_on(1, [&]() -> leat::Task<> {
      const Witness witness(trace, "task");
      started.set();
      co_await leat::shield(leat::sleep(10ms));
    });
    co_await started.wait();
    scope.cancel();
    co_await forever();
  });
  CHECK(trace == Trace{"task", "local"});
}

SIMULATED_TEST("a task whose body could not be moved into a scope can still be cancelled") {
  struct Fragile {
    explicit Fragile(int& moves) : moves_left(moves) {}
    // NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape)
    Fragile(Fragile&& other) : moves_left(other.moves_left) {
      if (moves_left-- == 0) throw std::runtime_error("moved");
    }
    void operator()(leat::Scope& /*scope*/) const {}
    int& moves_left;
  };
  int caught = 0;
  for (int allowed = 0; allowed < 6; ++allowed) {
    co_await leat::with_scope([&](leat::Scope& outer) -> leat::Task<> {
      int moves = allowed;
      try {
        co_await leat::with_scope(Fragile(moves));
      } catch (const std::runtime_error&) {
        ++caught;
      }
      outer.cancel();
      co_await forever();
    });
  }
  CHECK(caught > 0);
}
