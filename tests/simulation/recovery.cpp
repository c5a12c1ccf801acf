// The steps that try again, and those that ask code outside leat to stop.

#include <coroutine>
#include <stop_token>

#include "steps.hpp"

namespace simulation {
namespace {

/// Another library's request, which ends only when it is cancelled, and may succeed even then.
struct EndlessRequest {
  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) { waiter = coroutine; }

  [[nodiscard]] Ticket await_resume() const {
    if (!succeeds) throw std::logic_error("the failure of a cancelled request was thrown");
    return Ticket();
  }

  bool succeeds;
  std::coroutine_handle<> waiter{};
};

leat::Task<> cancel_request(Place& here) {
  EndlessRequest request{here.dice.one_in(2)};
  const auto cancel = [&] {
    expect(static_cast<bool>(request.waiter), "a cancel function ran twice, or too early");
    std::exchange(request.waiter, nullptr).resume();
  };
  auto outcome = co_await leat::timeout(here.ticks(4), leat::cancellable(request, cancel));
  if (!outcome.timed_out()) outcome.value().hand_in();
}

leat::Task<> stop_function(Place& here) {
  const auto wait_for_stop = [](const std::stop_token& stop) {
    leat::Channel<int> silent(0);
    const std::stop_callback callback(stop, [&] { silent.close(); });
    silent.blocking_receive();
    expect(stop.stop_requested(), "a function was woken with no request to stop");
    return Ticket();
  };
  auto outcome = co_await leat::timeout(here.ticks(4), leat::blocking(wait_for_stop));
  if (!outcome.timed_out()) outcome.value().hand_in();
}

}  // namespace

leat::Task<> ask_to_stop(Place& here) {
  return here.dice.pick({cancel_request, cancel_request, stop_function})(here);
}

leat::Task<> retry_failures(Place& here) {
  const leat::RetryOptions options{.attempts = 1 + here.dice.below(3), .backoff = here.ticks(2)};
  std::size_t attempts = 0;
  const auto try_once = [&]() -> leat::Task<bool> {
    ++attempts;
    if (here.dice.one_in(3)) throw leat::Overloaded(here.ticks(2));
    co_await leat::sleep(here.ticks(2));
    here.perhaps_throw();
    co_return true;
  };
  const leat::Result<bool> result = co_await leat::attempt(leat::retry(options, try_once));
  expect(attempts <= options.attempts, "retry made too many attempts");
  expect(result || attempts == options.attempts, "retry gave up early");
}

}  // namespace simulation
