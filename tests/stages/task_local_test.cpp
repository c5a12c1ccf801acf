#include <span>

#include "helpers.hpp"
#include "support/loops.hpp"

namespace {

const leat::TaskLocal<int> tenant;

int present_tenant() {
  return tenant.get() != nullptr ? *tenant.get() : -1;
}

/// Calls `stage` from tasks with values of their own and from one with none, all at once.
leat::Task<> check_that_calls_pass_values(leat::Stage<int, int>& stage) {
  const auto ask = [&](int number) -> leat::Task<> {
    const int seen = co_await tenant.with(number, [&] { return stage.call(number + 1); });
    CHECK(seen == number);
    const int seen_without = co_await stage.call(0);
    CHECK(seen_without == -1);
  };
  const Ints numbers = first(50);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(leat::when_all(numbers, ask));
}

leat::Task<> check_each_kind_of_handler() {
  const auto plain = [](int /*item*/) { return present_tenant(); };
  const auto waiting = [](int /*item*/) -> leat::Task<int> {
    co_await leat::sleep(100us);
    co_return co_await leat::blocking(present_tenant);
  };
  for (const auto place : {leat::RunsOn::loop, leat::RunsOn::all_loops, leat::RunsOn::threads}) {
    leat::Stage<int, int> stage({.runs_on = place}, plain);
    co_await check_that_calls_pass_values(stage);
  }
  for (const auto place : {leat::RunsOn::loop, leat::RunsOn::all_loops}) {
    leat::Stage<int, int> stage({.runs_on = place}, waiting);
    co_await check_that_calls_pass_values(stage);
  }
}

}  // namespace

SIMULATED_TEST("a call passes its task-local values to a handler of any kind") {
  co_await check_each_kind_of_handler();
}

LOOPS_TEST(2, "a call passes its task-local values on real loops and threads") {
  co_await check_each_kind_of_handler();
}

SIMULATED_TEST("a value passes neither through inject nor to a batch") {
  Ints seen;
  leat::Stage<int> single({}, [&](int /*item*/) { seen.push_back(present_tenant()); });
  leat::Stage<int> batch(
      {}, leat::batched({.size = 1}, [&](std::span<int>) { seen.push_back(present_tenant()); }));
  leat::Supervisor supervisor(single, batch);
  co_await supervisor.run(tenant.with(7, [&]() -> leat::Task<> {
    co_await single.call(0);
    co_await single.inject(0);
    co_await batch.call(0);
  }));
  CHECK(seen == Ints{7, -1, -1});
}

SIMULATED_TEST("a call that a function returns keeps an item that was a temporary") {
  leat::Stage<int, int> twice({}, [](int item) { return value_after(1s, 2 * item); });
  leat::Supervisor supervisor(twice);
  const Ints ids{1, 2, 3};
  const Ints answers =
      co_await supervisor.run(leat::when_all(ids, [&](int id) { return twice.call(id + 1); }));
  CHECK(answers == Ints{4, 6, 8});
}
