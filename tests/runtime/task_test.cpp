#include <pthread.h>

#include <array>
#include <memory>

#include "support/tasks.hpp"

using namespace support;

namespace {

template <class Body>
void simulate_on_small_stack(Body body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10) == 0);
  const auto start = [](void* erased) -> void* {
    leat::simulate(*static_cast<Body*>(erased));
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &body) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

leat::Task<int> one() {
  co_return 1;
}

leat::Task<int> chain(int levels) {
  if (levels == 0) co_return co_await value_after(1s, 0);
  const int below = co_await chain(levels - 1);
  co_return below + 1;
}

leat::Task<int> chain_of_timeouts(int levels) {
  if (levels == 0) co_return co_await value_after(1s, 0);
  const auto below = co_await leat::timeout(1h, chain_of_timeouts(levels - 1));
  co_return below.value() + 1;
}

/// Its buffer is on the thread's stack, and not in its frame, since it lives across no `co_await`.
leat::Task<int> chain_of_buffers(int levels) {
  {
    std::array<char, std::size_t{16} << 10> buffer;
    asm volatile("" : : "r"(buffer.data()) : "memory");
  }
  if (levels == 0) co_return 0;
  const int below = co_await chain_of_buffers(levels - 1);
  co_return below + 1;
}

leat::Task<Token> pass(Token token) {
  co_await leat::yield();
  co_return token;
}

}  // namespace

SIMULATED_TEST("a task starts when it is awaited, and is awaited once") {
  bool started = false;
  const auto start = [&]() -> leat::Task<> { co_return void(started = true); };
  leat::Task<> task = start();
  co_await leat::yield();
  CHECK_FALSE(started);
  co_await std::move(task);
  CHECK(started);
  std::error_code second;
  try {
    co_await std::move(task);
  } catch (const std::system_error& error) {
    second = error.code();
  }
  CHECK(second == leat::Errc::misuse);
}

TEST_CASE("a task that is never awaited destroys its arguments") {
  Trace trace;
  const auto hold = [](Witness) -> leat::Task<> { co_return; };
  (void)hold(Witness(trace, "argument"));
  CHECK(trace == Trace{"argument"});
}

TEST_CASE("the outcome of the first task comes out of simulate") {
  CHECK(leat::simulate(pass, Token(7)).value == 7);
  CHECK_THROWS_WITH(leat::simulate(throw_after, 1s, "no"), "no");
}

SIMULATED_TEST("a reference passes through tasks and combinators as a reference") {
  int number = 0;
  const auto get = [&]() -> leat::Task<int&> { co_return number; };
  ++co_await get();
  ++*co_await leat::attempt(get());
  ++(co_await leat::timeout(1s, get())).value();
  ++co_await leat::shield(get());
  ++std::get<0>(co_await leat::when_all(get())).get();
  CHECK(number == 5);
}

SIMULATED_TEST("an item that can only be moved passes through every combinator") {
  Token a = *co_await leat::attempt(pass(Token(7)));
  Token b = (co_await leat::timeout(1s, pass(std::move(a)))).value();
  Token c = co_await leat::shield(pass(std::move(b)));
  Token d = co_await leat::finally(pass(std::move(c)), [] {});
  auto e = co_await leat::when_all(pass(std::move(d)));
  auto f = co_await leat::when_any(pass(std::move(std::get<0>(e))));
  Token g = co_await leat::on_loop(0, pass, std::move(*std::get<0>(f)));
  Token h = co_await leat::blocking([](Token token) { return token; }, std::move(g));
  std::vector<Token> tokens;
  tokens.push_back(co_await leat::with_scope([&](leat::Scope&) { return pass(std::move(h)); }));
  const auto all = co_await leat::when_all(std::move(tokens),
                                           [](Token& token) { return pass(std::move(token)); });
  CHECK(all.at(0).value == 7);
}

TEST_CASE("10 million awaits that finish at once fit a small stack") {
  simulate_on_small_stack([]() -> leat::Task<> {
    int sum = 0;
    for (int count = 0; count < 10'000'000; ++count) sum += co_await one();
    CHECK(sum == 10'000'000);
  });
}

TEST_CASE("a chain 100,000 deep fits a small stack, completed or cancelled") {
  for (const auto deep : {chain, chain_of_timeouts}) {
    simulate_on_small_stack([deep]() -> leat::Task<> {
      const int levels = co_await deep(100'000);
      CHECK(levels == 100'000);
      const auto cut = co_await leat::timeout(1ms, deep(100'000));
      CHECK(cut.timed_out());
    });
  }
}

TEST_CASE("a chain of tasks with large locals fits a small stack") {
  simulate_on_small_stack([]() -> leat::Task<> {
    const int levels = co_await chain_of_buffers(1000);
    CHECK(levels == 1000);
  });
}
