#include <optional>

#include "helpers.hpp"

SIMULATED_TEST("a call's result goes to the caller, and not to the next stage") {
  Ints passed_on;
  leat::Stage<int, int> twice({}, [](int item) { return 2 * item; });
  leat::Stage<int> sink({}, collect(passed_on));
  twice.set_next(sink);
  leat::Supervisor supervisor(twice, sink);
  const int result = co_await supervisor.run([&]() -> leat::Task<int> {
    co_await twice.inject(1);
    const int answer = co_await twice.call(2);
    co_await twice.inject(3);
    co_return answer;
  });
  CHECK(result == 4);
  CHECK(passed_on == Ints{2, 6});
  CHECK(twice.stats().done == 3);
}

SIMULATED_TEST("a call's exception goes to the caller, and the stage carries on") {
  leat::Stage<int> stage({}, [](int /*item*/) { return throw_after(1ms, "bad"); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 2; ++item) {
      const auto outcome = co_await leat::attempt(stage.call(item));
      CHECK(outcome.message() == "bad");
    }
  });
  CHECK(stage.stats().failed == 2);
}

SIMULATED_TEST("many callers each get their own answer, through a small queue") {
  leat::Stage<int, int> stage({.capacity = 2, .max_workers = 4},
                              [](int item) { return value_after(item % 7 * 1ms, item); });
  leat::Supervisor supervisor(stage);
  const Ints items = first(200);
  const auto ask = [&](int item) -> leat::Task<int> { co_return co_await stage.call(item); };
  const Ints answers = co_await supervisor.run(leat::when_all(items, ask));
  CHECK(answers == items);
}

SIMULATED_TEST("cancelling a queued call withdraws its item") {
  Ints started;
  leat::Stage<Token> stage(fixed(1), [&](Token item) {
    started.push_back(item.value);
    return leat::sleep(1s);
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await stage.inject(Token(0));
    Token item(1);
    const auto outcome = co_await leat::timeout(10ms, stage.call(std::move(item)));
    CHECK(outcome.timed_out());
    CHECK(item.value == 1);
    CHECK(stage.stats().queued == 0);
  });
  CHECK(started == Ints{0});
  CHECK(stage.stats().dropped == 1);
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("cancelling a running call cancels and joins its handler, and the worker goes on") {
  Trace trace;
  leat::Stage<int, int> stage(fixed(1), [&](int item) -> leat::Task<int> {
    const Witness witness(trace, "handler");
    if (item == 0) co_await leat::finally(forever(), leat::sleep(5ms));
    co_return item;
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const Stopwatch watch;
    const auto outcome = co_await leat::timeout(10ms, stage.call(0));
    CHECK(outcome.timed_out());
    CHECK(trace == Trace{"handler"});
    CHECK(watch.elapsed() == 15ms);
    const int next = co_await stage.call(1);
    CHECK(next == 1);
  });
  CHECK(stage.stats().dropped == 1);
  CHECK(stage.stats().done == 1);
}

SIMULATED_TEST("a handler that finishes after its call was cancelled still delivers") {
  leat::Stage<int, int> stage({}, [](int item) { return leat::shield(value_after(1s, item)); });
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await supervisor.run(leat::timeout(10ms, stage.call(5)));
  CHECK(outcome.value() == 5);
}

SIMULATED_TEST("calls that are running, queued or waiting for room fail when the stage stops") {
  leat::Stage<int> stage(fixed(1, 1), [](int /*item*/) { return forever(); });
  leat::Supervisor supervisor(stage);
  const auto ask = [&](int item) -> leat::Task<> {
    const auto outcome = co_await leat::attempt(stage.call(item));
    CHECK(outcome.error() == leat::Errc::closed);
  };
  (void)co_await leat::when_all(leat::timeout(1s, supervisor.run(forever())), ask(0), ask(1),
                                ask(2));
  CHECK(stage.stats().accepted == 2);
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("a call whose item is filtered out is an error") {
  leat::Stage<int, int> stage({}, [](int /*item*/) { return std::optional<int>(); });
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await supervisor.run(leat::attempt(stage.call(1)));
  CHECK(says(outcome.message(), "filtered out"));
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("a call may be cancelled while its stopping worker destroys the handler") {
  class Connection {
   public:
    explicit Connection(leat::Scope& clients) : clients_(clients) {}
    Connection(const Connection&) = delete;
    ~Connection() { clients_.cancel(); }
    leat::Task<> operator()(int /*item*/) { co_await leat::sleep(1h); }

   private:
    leat::Scope& clients_;
  };
  leat::Scope* clients = nullptr;
  leat::Stage<int> stage(fixed(1), leat::per_worker([&] { return Connection(*clients); }));
  leat::Supervisor supervisor(stage);
  const auto call = [&](leat::Scope& scope) -> leat::Task<> {
    clients = &scope;
    (void)co_await leat::attempt(stage.call(1));
  };
  co_await leat::when_all(leat::with_scope(call),
                          leat::timeout(20ms, supervisor.run(leat::sleep(1h))));
  CHECK(stage.stats().dropped == 1);
}
