#include <memory>
#include <string>

#include "support/loops.hpp"

using namespace support;

namespace {

leat::Generator<int> count_to(int last, leat::Duration pause = 0s) {
  for (int number = 1; number <= last; ++number) {
    if (pause > 0s) co_await leat::sleep(pause);
    co_yield number;
  }
}

leat::Generator<int> doubled(leat::Generator<int> numbers) {
  while (auto number = co_await numbers.next()) co_yield 2 * *number;
}

leat::Task<Ints> collect(leat::Generator<int> numbers) {
  Ints all;
  while (auto number = co_await numbers.next()) all.push_back(*number);
  co_return all;
}

}  // namespace

SIMULATED_TEST("a generator gives its items in order, and then stays at its end") {
  auto numbers = count_to(2, 1s);
  const Stopwatch watch;
  Ints seen;
  for (int call = 0; call < 4; ++call) seen.push_back((co_await numbers.next()).value_or(-1));
  CHECK(seen == Ints{1, 2, -1, -1});
  CHECK(watch.elapsed() == 2s);
}

SIMULATED_TEST("a generator runs only while it is asked for an item") {
  Trace trace;
  const auto make = [&]() -> leat::Generator<std::string> {
    trace.emplace_back("started");
    co_yield "literal";
    trace.emplace_back("went on");
  };
  auto texts = make();
  co_await leat::sleep(1s);
  CHECK(trace.empty());
  const auto text = co_await texts.next();
  co_await leat::sleep(1s);
  CHECK(text == "literal");
  CHECK(trace == Trace{"started"});
}

SIMULATED_TEST("a generator moves an rvalue and copies an lvalue") {
  const auto make_tokens = []() -> leat::Generator<Token> { co_yield Token(7); };
  const auto token = co_await make_tokens().next();
  CHECK(token->value == 7);

  const auto repeat = [](std::string text) -> leat::Generator<std::string> {
    while (true) co_yield text;
  };
  auto texts = repeat(std::string(100, 'x'));
  const auto first = co_await texts.next();
  const auto second = co_await texts.next();
  CHECK(first == std::string(100, 'x'));
  CHECK(second == first);
}

SIMULATED_TEST("a generator's exception comes out of next, and later calls fail") {
  const auto make = []() -> leat::Generator<int> {
    co_yield 1;
    co_await throw_after(1s, "broken");
  };
  auto numbers = make();
  (void)co_await numbers.next();
  const auto failed = co_await leat::attempt(numbers.next());
  CHECK(failed.message() == "broken");
  for (int call = 0; call < 2; ++call) {
    const auto later = co_await leat::attempt(numbers.next());
    CHECK(later.error() == leat::Errc::misuse);
  }
}

SIMULATED_TEST("a cancelled next ends the generator, and later calls fail") {
  Trace trace;
  const auto make = [&]() -> leat::Generator<int> {
    const Witness local(trace, "local");
    co_yield co_await value_after(1h, 1);
  };
  auto numbers = make();
  const auto first = co_await leat::timeout(1s, numbers.next());
  CHECK(first.timed_out());
  CHECK(trace == Trace{"local"});
  for (int call = 0; call < 2; ++call) {
    const auto later = co_await leat::attempt(numbers.next());
    CHECK(later.error() == leat::Errc::cancelled);
  }
}

SIMULATED_TEST("a generator that never waits can still be cancelled, and lets others run") {
  const auto endless = []() -> leat::Generator<int> {
    while (true) co_yield 1;
  };
  const auto read_all = [&]() -> leat::Task<> {
    auto ones = endless();
    while (co_await ones.next()) continue;
  };
  const auto race = co_await leat::when_any(read_all, leat::yield());
  CHECK(std::get<1>(race).has_value());
}

SIMULATED_TEST("a generator that is dropped early is cancelled") {
  struct Probe {
    ~Probe() { seen = leat::unwinding(); }
    bool& seen;
  };
  bool seen = false;
  const auto make = [&]() -> leat::Generator<int> {
    const Probe probe{seen};
    co_yield 1;
  };
  (void)co_await make().next();
  CHECK(seen);
  CHECK_FALSE(leat::unwinding());
  (void)co_await collect(make());
  CHECK_FALSE(seen);
}

SIMULATED_TEST("generators nest to any depth") {
  auto numbers = count_to(300);
  const auto pass = [](leat::Generator<int> inner) -> leat::Generator<int> {
    while (auto number = co_await inner.next()) co_yield *number;
  };
  for (int level = 0; level < 300; ++level) numbers = pass(std::move(numbers));
  const Ints all = co_await collect(doubled(std::move(numbers)));
  CHECK(all.size() == 300);
  CHECK(all.back() == 600);
}

SIMULATED_TEST("two readers at once, or one of a generator that was moved from, are told so") {
  auto numbers = count_to(2, 1s);
  const auto both = co_await leat::when_all(numbers.next(), leat::attempt(numbers.next()));
  CHECK(std::get<0>(both) == 1);
  CHECK(std::get<1>(both).error() == leat::Errc::misuse);

  const Ints rest = co_await collect(std::move(numbers));
  CHECK(rest == Ints{2});
  // NOLINTNEXTLINE(bugprone-use-after-move)
  const auto moved = co_await leat::attempt(numbers.next());
  CHECK(moved.error() == leat::Errc::misuse);
}

LOOPS_TEST(2, "a generator can be read from one loop and then from another") {
  auto numbers = count_to(3, 1ms);
  (void)co_await numbers.next();
  const Ints rest = co_await leat::on_loop(1, collect, std::move(numbers));
  CHECK(rest == Ints{2, 3});
}
