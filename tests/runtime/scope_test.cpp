#include <array>
#include <functional>
#include <memory>
#include <span>
#include <thread>

#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a scope runs nothing inline, waits for its tasks, and gives the body's result") {
  Ints order;
  const int result = co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<int> {
    scope.spawn([&]() -> leat::Task<> { order.push_back(co_await value_after(1s, 3)); });
    scope.spawn([&] { order.push_back(2); });
    order.push_back(1);
    co_return 7;
  });
  CHECK(order == Ints{1, 2, 3});
  CHECK(result == 7);
}

SIMULATED_TEST("a scope keeps a temporary lambda and its arguments alive for the task") {
  Trace seen;
  const auto by_reference = [&](const std::string& text) -> leat::Task<> {
    co_await leat::sleep(2s);
    seen.push_back(text);
  };
  co_await leat::with_scope([&](leat::Scope& scope) {
    scope.spawn([&, text = std::string(1000, 'x')]() -> leat::Task<> {
      co_await leat::sleep(1s);
      seen.push_back(text);
    });
    scope.spawn(by_reference, "a literal that is too long for a short string");
  });
  CHECK(seen == Trace{std::string(1000, 'x'), "a literal that is too long for a short string"});
}

SIMULATED_TEST("a scope spawns member functions") {
  struct Counter {
    leat::Task<> add(Token token) { total += co_await value_after(1s, token.value); }
    int total = 0;
  };
  const auto counter = std::make_shared<Counter>();
  co_await leat::with_scope([&](leat::Scope& scope) {
    scope.spawn(&Counter::add, counter, Token(1));
    scope.spawn(&Counter::add, std::ref(*counter), Token(2));
  });
  CHECK(counter->total == 3);
}

SIMULATED_TEST("the first exception cancels the others, and a later one is logged") {
  const CapturedLog log;
  const auto result = co_await leat::attempt(leat::with_scope([](leat::Scope& scope) {
    scope.spawn(forever);
    scope.spawn(throw_after, 1s, "first");
    scope.spawn([] { return leat::shield(throw_after(2s, "second")); });
    return forever();
  }));
  CHECK(result.message() == "first");
  CHECK(log.lines == Trace{"warning: a task failed after another already had: second"});
}

SIMULATED_TEST("a cancelled scope returns, unless its body owed a result") {
  co_await leat::with_scope([](leat::Scope& scope) -> leat::Task<> {
    scope.cancel();
    scope.spawn([] { FAIL_CHECK("a task started in a cancelled scope"); });
    co_await forever();
  });
  const auto result = co_await leat::attempt(leat::with_scope([](leat::Scope& scope) {
    scope.cancel();
    return value_after(1s, 7);
  }));
  CHECK(result.error() == leat::Errc::cancelled);
}

SIMULATED_TEST("a scope waits for what a thread asked of it just before the body ended") {
  bool ran = false;
  co_await leat::with_scope(
      [&](leat::Scope& scope) { std::thread([&] { scope.spawn([&] { ran = true; }); }).join(); });
  CHECK(ran);
  co_await leat::with_scope(
      [](leat::Scope& scope) { std::thread([&] { scope.cancel(); }).join(); });
  co_await leat::sleep(1s);
}

TEST_CASE("a scope waits for a task that is spawned into it as its last task ends") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    leat::simulate({.seed = seed}, []() -> leat::Task<> {
      leat::Scope* open = nullptr;
      int running = 0;
      const auto own = [&]() -> leat::Task<> {
        co_await leat::with_scope([&](leat::Scope& scope) {
          open = &scope;
          return leat::sleep(1s);
        });
        open = nullptr;
        CHECK(running == 0);
      };
      co_await leat::when_all(own, [&]() -> leat::Task<> {
        co_await leat::sleep(1s);
        co_await leat::yield();
        if (open == nullptr) co_return;
        ++running;
        open->spawn([&]() -> leat::Task<> { running -= co_await value_after(1s, 1); });
      });
    });
  }
}

SIMULATED_TEST("a task that cancels its scope in its first turn stops at its next operation") {
  for (const bool from_a_branch : {false, true}) {
    Trace trace;
    leat::Event ready;
    ready.set();
    co_await leat::with_scope([&](leat::Scope& scope) {
      const auto cancel = [&]() -> leat::Task<> {
        scope.cancel();
        trace.emplace_back("cancelled");
        co_await ready.wait();
        trace.emplace_back("went on");
      };
      scope.spawn([&, cancel]() -> leat::Task<> {
        if (from_a_branch) co_await leat::when_all(cancel());
        co_await cancel();
      });
      scope.spawn([&] { trace.emplace_back("started"); });
    });
    CHECK(trace == Trace{"cancelled"});
  }
}

SIMULATED_TEST("a body may have an explicit copy constructor") {
  struct Body {
    Body() = default;
    explicit Body(const Body&) = default;
    int operator()(leat::Scope& /*scope*/) const { return 7; }
  };
  const Body body;
  const int result = co_await leat::with_scope(body);
  CHECK(result == 7);
}

SIMULATED_TEST("cancelling stops a body and its operands, though none of them has waited yet") {
  int steps_after_cancelling = 0;
  const auto step = [&]() -> leat::Task<> {
    co_await leat::yield();
    ++steps_after_cancelling;
  };
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    scope.spawn_anywhere(step);
    const auto cancel_and_step = [&]() -> leat::Task<> {
      scope.cancel();
      co_await step();
    };
    co_await leat::when_all([] {}, cancel_and_step, step);
    ++steps_after_cancelling;
  });
  CHECK(steps_after_cancelling == 0);
}

SIMULATED_TEST("a task that cancels its scope and returns in its first turn lets the scope end") {
  bool joined = false;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    scope.spawn([&] { scope.cancel(); });
    co_await scope.join();
    joined = true;
  });
  CHECK_FALSE(joined);
}

namespace {

leat::Task<> add_later(std::array<int, 2> terms, int& sum) {
  co_await leat::sleep(1s);
  sum += terms[0] + terms[1];
}

leat::Task<> add_viewed_later(std::span<const int> terms, int& sum) {
  co_await leat::sleep(1s);
  sum += terms[0] + terms[1];
}

leat::Task<> add_borrowed_later(const std::array<int, 2>& terms, int& sum) {
  co_await leat::sleep(1s);
  sum += terms[0] + terms[1];
}

leat::Task<> refuse_to_start(int /*unused*/) {
  throw std::runtime_error("no task");
}

}  // namespace

SIMULATED_TEST("a plain function's arguments last, whether its task copies or borrows them") {
  int sum = 0;
  co_await leat::with_scope([&](leat::Scope& scope) {
    scope.spawn(add_later, std::array{1, 2}, std::ref(sum));
    scope.spawn(add_viewed_later, std::array{10, 20}, std::ref(sum));
    scope.spawn(add_borrowed_later, std::array{100, 200}, std::ref(sum));
  });
  CHECK(sum == 333);

  const auto failed = co_await leat::attempt(leat::with_scope([&](leat::Scope& scope) {
    scope.spawn(refuse_to_start, 1);
    scope.spawn(add_later, std::array{1, 2}, std::ref(sum));
  }));
  CHECK(failed.message() == "no task");
  CHECK(sum == 333);
}
