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
