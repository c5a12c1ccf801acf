#include <coroutine>
#include <thread>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Resumes its coroutine on a new thread, as another library's awaitable might.
struct OnNewThread {
  static bool await_ready() { return false; }

  void await_suspend(std::coroutine_handle<> coroutine) {
    std::jthread& place = thread;
    place = std::jthread([coroutine] {
      std::this_thread::sleep_for(2ms);
      coroutine.resume();
    });
  }

  [[nodiscard]] Token await_resume() const {
    if (value < 0) throw std::runtime_error("negative");
    return Token(value);
  }

  std::jthread& thread;
  int value;
};

struct Abandons : std::suspend_always {
  static void await_suspend(std::coroutine_handle<> coroutine) { coroutine.destroy(); }
};

struct HasOperator {
  std::suspend_never operator co_await() const { return {}; }
};

/// A request of another library, which ends only when it is told to.
struct ManualRequest {
  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) { waiter = coroutine; }

  [[nodiscard]] int await_resume() const {
    if (value < 0) throw std::runtime_error("aborted");
    return value;
  }

  void finish(int with) {
    value = with;
    waiter.resume();
  }

  std::coroutine_handle<> waiter;
  int value = 0;
};

}  // namespace

LOOPS_TEST(1, "a foreign awaitable brings the task back to its own loop, with the outcome") {
  std::jthread thread;
  const Token token = co_await OnNewThread{thread, 7};
  CHECK(token.value == 7);
  CHECK(leat::loop_index() == 0);
  const auto failed = co_await leat::attempt(OnNewThread{thread, -1});
  CHECK(failed.message() == "negative");
  co_await HasOperator();
}

LOOPS_TEST(1, "a timeout waits for a foreign awaitable, and delivers its result") {
  std::jthread thread;
  const auto late = co_await leat::timeout(0s, OnNewThread{thread, 7});
  CHECK(late.value().value == 7);
}

SIMULATED_TEST("a simulation waits for a foreign awaitable") {
  std::jthread thread;
  const Token token = co_await OnNewThread{thread, 7};
  CHECK(token.value == 7);
}

SIMULATED_TEST("a foreign awaitable that destroys its coroutine fails the task") {
  const auto result = co_await leat::attempt(Abandons());
  CHECK(result.error() == leat::Errc::cancelled);
}

SIMULATED_TEST(
    "a cancel function ends a foreign wait, and the failure that follows is not thrown") {
  ManualRequest request;
  int calls = 0;
  const auto abort = [&] { request.finish(-++calls); };
  const Stopwatch watch;
  const auto outcome = co_await leat::timeout(1s, leat::cancellable(request, abort));
  CHECK(outcome.timed_out());
  CHECK(calls == 1);
  CHECK(watch.elapsed() == 1s);
}

SIMULATED_TEST("a foreign awaitable that finishes in spite of its cancel function delivers") {
  ManualRequest request;
  const auto outcome =
      co_await leat::timeout(1s, leat::cancellable(request, [&] { request.finish(7); }));
  CHECK(outcome.value() == 7);
}

SIMULATED_TEST("a cancel function is not called for an awaitable that has finished or not begun") {
  ManualRequest request;
  int calls = 0;
  const auto count = [&] { ++calls; };
  const auto failed = co_await leat::when_any(leat::attempt(leat::cancellable(request, count)),
                                              [&] { request.finish(-1); });
  CHECK(std::get<0>(failed).value().message() == "aborted");
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    scope.cancel();
    co_await leat::cancellable(request, count);
  });
  CHECK(calls == 0);
}

LOOPS_TEST(2, "a cancel function runs on its task's loop, and another thread may end the wait") {
  ManualRequest request;
  std::jthread thread;
  std::size_t called_on = 0;
  leat::Event waiting;
  const auto abort = [&] {
    called_on = leat::loop_index();
    thread = std::jthread([&] { request.finish(-1); });
  };
  const auto wait = [&] {
    return leat::when_all(leat::cancellable(request, abort), [&] { waiting.set(); });
  };
  const auto race = co_await leat::when_any(leat::on_loop(1, wait), waiting.wait());
  CHECK_FALSE(std::get<0>(race));
  CHECK(called_on == 1);
}

SIMULATED_TEST("a foreign awaitable that loses a race is asked to stop") {
  ManualRequest request;
  const auto abort = [&] { request.finish(-1); };
  const auto race = co_await leat::when_any(leat::cancellable(request, abort), leat::sleep(1s));
  CHECK(request.value == -1);
  CHECK_FALSE(std::get<0>(race).has_value());
  CHECK(std::get<1>(race).has_value());
}
