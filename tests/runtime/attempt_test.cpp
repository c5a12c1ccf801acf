#include <atomic>
#include <exception>

#include "support/tasks.hpp"

using namespace support;

namespace {

std::atomic<int> throws{0};

template <class Operation>
leat::Task<> check_quiet_failure(Operation operation, leat::Errc expected) {
  const int before = throws;
  const auto result = co_await leat::attempt(std::move(operation));
  CHECK(result.error() == expected);
  CHECK(throws == before);
}

}  // namespace

// The linker's --wrap sends every throw through these.
[[noreturn]] void real_throw(void*, void*, void*) asm("__real___cxa_throw");
[[noreturn]] void counted_throw(void* object, void* type, void* destroy) asm("__wrap___cxa_throw");
[[noreturn]] void real_rethrow(std::exception_ptr) asm(
    "__real__ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE");
[[noreturn]] void counted_rethrow(std::exception_ptr exception) asm(
    "__wrap__ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE");

void counted_throw(void* object, void* type, void* destroy) {
  ++throws;
  real_throw(object, type, destroy);
}

void counted_rethrow(std::exception_ptr exception) {
  ++throws;
  real_rethrow(std::move(exception));
}

SIMULATED_TEST("attempt gives the value, or the failure that would have been thrown") {
  const auto good = co_await leat::attempt(value_after(1s, 7));
  CHECK(*good == 7);
  CHECK_FALSE(good.error());

  const int before = throws;
  const auto bad = co_await leat::attempt(throw_after(1s, "no"));
  CHECK(throws == before + 1);
  CHECK_FALSE(bad);
  CHECK(bad.error() == leat::Errc::exception);
  CHECK(bad.message() == "no");
  CHECK_THROWS_WITH(*bad, "no");
}

SIMULATED_TEST("a result's value() is its *, and moves out of a temporary") {
  leat::Result<std::unique_ptr<int>> owner(std::make_unique<int>(7));
  CHECK(&owner.value() == &*owner);
  CHECK(*std::as_const(owner).value() == 7);
  const std::unique_ptr<int> taken = std::move(owner).value();
  CHECK(*taken == 7);

  leat::Result<>().value();
  auto bad = co_await leat::attempt(throw_after(1s, "no"));
  CHECK_THROWS_WITH(bad.value(), "no");
}

SIMULATED_TEST("attempt throws nothing on the way for the library's own failures") {
  leat::Channel<int> channel(1);
  channel.close();
  const int item = 1;
  co_await check_quiet_failure(channel.send(item), leat::Errc::closed);
  co_await check_quiet_failure(leat::timeout(1s, channel.send(item)), leat::Errc::closed);
  co_await check_quiet_failure(leat::shield(channel.send(item)), leat::Errc::closed);
  co_await check_quiet_failure(leat::finally(channel.send(item), [] {}), leat::Errc::closed);
  co_await check_quiet_failure(leat::when_all(forever(), channel.send(item)), leat::Errc::closed);
  co_await check_quiet_failure(leat::when_any(forever(), channel.send(item)), leat::Errc::closed);

  leat::Pool<int> pool(Ints(1), leat::Interrupted::reuse);
  pool.try_acquire()->discard();
  co_await check_quiet_failure(pool.acquire(), leat::Errc::closed);
  const leat::Promise<> promise;
  promise.set_error(leat::Errc::overloaded);
  co_await check_quiet_failure(promise.wait(), leat::Errc::overloaded);
}

SIMULATED_TEST("a failure is thrown as a system_error that names the operation") {
  leat::Channel<int> channel(1);
  channel.close();
  std::string message;
  try {
    co_await channel.send(1);
  } catch (const std::system_error& error) {
    CHECK(error.code() == leat::Errc::closed);
    message = error.what();
  }
  CHECK(message == "send to a channel: closed");
}

SIMULATED_TEST("cancellation throws nothing, and cannot be caught") {
  const int before = throws;
  const auto cut = co_await leat::timeout(1s, []() -> leat::Task<> {
    try {
      (void)co_await leat::attempt(forever());
    } catch (...) {
      FAIL_CHECK("caught a cancellation");
    }
    FAIL_CHECK("went on after a cancellation");
  });
  CHECK(cut.timed_out());
  CHECK(throws == before);
}
