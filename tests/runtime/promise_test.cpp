#include <optional>
#include <thread>

#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a promise delivers its first value, once") {
  const leat::Promise<Token> promise;
  CHECK(promise.set_value(Token(1)));
  Token late(2);
  CHECK_FALSE(promise.set_value(std::move(late)));
  CHECK(late.value == 2);
  const Token token = co_await promise.wait();
  CHECK(token.value == 1);
  const auto again = co_await leat::attempt(promise.wait());
  CHECK(again.error() == leat::Errc::misuse);
}

SIMULATED_TEST("a wait that timed out leaves the value for the next") {
  const leat::Promise<int> promise;
  const auto first = co_await leat::timeout(1s, promise.wait());
  CHECK(first.timed_out());
  promise.set_value(7);
  const int value = co_await promise.wait();
  CHECK(value == 7);
}

SIMULATED_TEST("a promise carries a failure") {
  const leat::Promise<> by_code;
  by_code.set_error(std::make_error_code(std::errc::io_error), "look up");
  const auto first = co_await leat::attempt(by_code.wait());
  CHECK(first.error() == std::errc::io_error);

  const leat::Promise<int> by_exception;
  CHECK(error_of([&] { by_exception.set_exception(nullptr); }) == leat::Errc::misuse);
  by_exception.set_exception(std::make_exception_ptr(std::runtime_error("no")));
  const auto second = co_await leat::attempt(by_exception.wait());
  CHECK(second.message() == "no");
}

SIMULATED_TEST("a promise that nobody can set fails its waiter") {
  const leat::Promise<int> promise;
  std::optional<leat::Promise<int>> callback(promise);
  const auto both =
      co_await leat::when_all(leat::attempt(promise.wait()), [&] { callback.reset(); });
  CHECK(std::get<0>(both).error() == leat::Errc::closed);
  const auto later = co_await leat::attempt(promise.wait());
  CHECK(later.error() == leat::Errc::closed);
}

SIMULATED_TEST("a wait may outlive the promise that it came from") {
  std::optional<leat::Promise<int>> callback;
  const auto start = [&] {
    const leat::Promise<int> promise;
    callback = promise;
    return promise.wait();
  };
  const auto set = co_await leat::when_all(start(), [&] { callback->set_value(7); });
  CHECK(std::get<0>(set) == 7);
  const auto dropped = co_await leat::when_all(leat::attempt(start()), [&] { callback.reset(); });
  CHECK(std::get<0>(dropped).error() == leat::Errc::closed);
}

SIMULATED_TEST("a promise that was never copied can be set through a reference") {
  const leat::Promise<int> promise;
  const auto both = co_await leat::when_all(promise.wait(), [&] { promise.set_value(7); });
  CHECK(std::get<0>(both) == 7);
}

SIMULATED_TEST("a promise survives being moved, before its wait and during it") {
  std::vector<leat::Promise<int>> pending(2);
  pending.reserve(10);
  const auto both = co_await leat::when_all(pending[1].wait(), [&] {
    pending.reserve(100);
    pending.erase(pending.begin());
    return pending[0].set_value(7);
  });
  CHECK(both == std::tuple(7, true));
}

SIMULATED_TEST("a waiter whose promise has moved still learns that nobody can set it") {
  std::vector<leat::Promise<int>> pending(1);
  std::optional<leat::Promise<int>> callback(pending[0]);
  const auto both = co_await leat::when_all(leat::attempt(pending[0].wait()), [&] {
    pending.reserve(100);
    callback.reset();
  });
  CHECK(std::get<0>(both).error() == leat::Errc::closed);
}

SIMULATED_TEST("a promise that was moved to its setter can still be awaited") {
  leat::Promise<int> promise;
  std::optional<leat::Promise<int>> callback(std::move(promise));
  const auto set = co_await leat::when_all(promise.wait(), [&] { callback->set_value(7); });
  CHECK(std::get<0>(set) == 7);

  promise = {};
  callback = std::move(promise);
  const auto dropped =
      co_await leat::when_all(leat::attempt(promise.wait()), [&] { callback.reset(); });
  CHECK(std::get<0>(dropped).error() == leat::Errc::closed);
}

SIMULATED_TEST("assigning over the setter's promise fails the waiter") {
  const leat::Promise<int> promise;
  leat::Promise<int> callback = promise;
  const leat::Promise<int> other;
  const auto both =
      co_await leat::when_all(leat::attempt(promise.wait()), [&] { callback = other; });
  CHECK(std::get<0>(both).error() == leat::Errc::closed);
}

SIMULATED_TEST("a simulation waits for a real thread to set a promise") {
  const leat::Promise<int> promise;
  const std::jthread thread([promise] {
    std::this_thread::sleep_for(10ms);
    promise.set_value(7);
  });
  const int value = co_await promise.wait();
  CHECK(value == 7);
}

TEST_CASE("a promise may be set after its waiter and the runtime have gone") {
  std::optional<leat::Promise<std::string>> callback;
  leat::simulate([&]() -> leat::Task<> {
    const leat::Promise<std::string> promise;
    callback = promise;
    co_await leat::timeout(1s, promise.wait());
  });
  CHECK(callback->set_value("an answer that nobody wants any more"));
}
