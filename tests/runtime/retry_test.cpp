#include <algorithm>
#include <memory>
#include <set>

#include "support/tasks.hpp"

using namespace support;

namespace {

using Pauses = std::vector<leat::Duration>;

/// The pauses between the attempts of work that always throws `failure`.
template <class Failure>
leat::Task<Pauses> pauses_of(leat::RetryOptions options, Failure failure) {
  Pauses pauses;
  std::optional<leat::TimePoint> last;
  const auto result = co_await leat::attempt(leat::retry(options, [&] {
    if (last) pauses.push_back(leat::now() - *last);
    last = leat::now();
    throw failure;
  }));
  CHECK_FALSE(result);
  co_return pauses;
}

bool is_jittered(leat::Duration pause, leat::Duration base) {
  return pause >= base && pause <= base + base / 2;
}

}  // namespace

SIMULATED_TEST("retry gives the first success, or the last failure") {
  int calls = 0;
  const auto third_time = [&]() -> leat::Task<Token> {
    if (++calls % 3 != 0) throw std::runtime_error(std::to_string(calls));
    co_return Token(calls);
  };
  const Token token = co_await leat::retry({.attempts = 5}, third_time);
  CHECK(token.value == 3);
  const auto failed = co_await leat::attempt(leat::retry({.attempts = 2}, third_time));
  CHECK(failed.message() == "5");
  const auto none = co_await leat::attempt(leat::retry({.attempts = 0}, third_time));
  CHECK(none.error() == leat::Errc::misuse);
  CHECK(calls == 5);
}

SIMULATED_TEST("retry's pauses double up to their bound, and none follows the last attempt") {
  const Stopwatch watch;
  const leat::RetryOptions options{.attempts = 6, .backoff = 1s, .max_backoff = 5s};
  const Pauses pauses = co_await pauses_of(options, std::runtime_error("no"));
  const Pauses bases{1s, 2s, 4s, 5s, 5s};
  CHECK(std::ranges::equal(pauses, bases, is_jittered));
  leat::Duration total{};
  for (const leat::Duration pause : pauses) total += pause;
  CHECK(watch.elapsed() == total);
}

SIMULATED_TEST("after Overloaded with a delay, retry waits between that and half as much again") {
  const Pauses asked = co_await pauses_of({.attempts = 200}, leat::Overloaded(2s));
  CHECK(asked.size() == 199);
  CHECK(std::ranges::min(asked) >= 2s);
  CHECK(std::ranges::min(asked) < 2100ms);
  CHECK(std::ranges::max(asked) > 2900ms);
  CHECK(std::ranges::max(asked) <= 3s);
  const Pauses unasked = co_await pauses_of({.attempts = 3}, leat::Overloaded());
  CHECK(std::ranges::equal(unasked, Pauses{100ms, 200ms}, is_jittered));
}

TEST_CASE("jitter parts tasks that fail together, and is the same in every simulation") {
  const auto crowd = [] {
    return leat::when_all(Ints(20), [](int) { return pauses_of({.attempts = 2}, 1); });
  };
  const std::vector<Pauses> first = leat::simulate(crowd);
  CHECK(std::set(first.begin(), first.end()).size() == 20);
  CHECK(leat::simulate(crowd) == first);
}

TEST_CASE("a pause saturates, and is never negative") {
  const leat::RetryOptions unbounded{.max_backoff = leat::Duration::max()};
  CHECK(leat::detail::retry_pause(unbounded, SIZE_MAX) == leat::Duration::max());
  CHECK(leat::detail::retry_pause({.backoff = -1s}, SIZE_MAX) == 0s);
  CHECK(is_jittered(leat::detail::retry_pause({.backoff = 1h}, 3), 1h));
}

SIMULATED_TEST("every attempt gets the same arguments") {
  Trace seen;
  const auto work = [](std::string text, const std::unique_ptr<int>& number,
                       Trace& trace) -> leat::Task<> {
    co_await leat::yield();
    trace.push_back(std::move(text) + std::to_string(*number));
    throw std::runtime_error("no");
  };
  const auto result = co_await leat::attempt(
      leat::retry({.attempts = 2}, work, "a", std::make_unique<int>(1), std::ref(seen)));
  CHECK_FALSE(result);
  CHECK(seen == Trace{"a1", "a1"});
}

SIMULATED_TEST("cancelling retry ends its pause, and starts no other attempt") {
  int calls = 0;
  const Stopwatch watch;
  const auto outcome = co_await leat::timeout(1s, leat::retry({.attempts = 9}, [&] {
                                                ++calls;
                                                throw leat::Overloaded(1h);
                                              }));
  CHECK(outcome.timed_out());
  CHECK(calls == 1);
  CHECK(watch.elapsed() == 1s);
}

TEST_CASE("Overloaded is a system_error that may carry a delay") {
  CHECK(error_of([] { throw leat::Overloaded(); }) == leat::Errc::overloaded);
  CHECK_FALSE(leat::Overloaded("the index").delay());
  const leat::Overloaded busy(1.5s, "the index");
  CHECK(busy.delay() == 1500ms);
  CHECK(std::string(busy.what()) == "the index: overloaded");
  const auto plain = std::make_exception_ptr(std::system_error(leat::Errc::overloaded));
  CHECK(leat::detail::as_overloaded(plain) == nullptr);
}
