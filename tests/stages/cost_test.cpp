// What overload costs. This is a program of its own, since the linker sends every `operator new`
// and every throw through the counters here.

#include <exception>

#include "helpers.hpp"

namespace {

struct Costs {
  std::size_t allocations = 0;
  std::size_t throws = 0;
};

Costs costs;

}  // namespace

void* real_new(std::size_t size) __asm__("__real__Znwm");
void* counted_new(std::size_t size) __asm__("__wrap__Znwm");
void* counted_new(std::size_t size) {
  ++costs.allocations;
  return real_new(size);
}

// Every throw expression starts here.
void* real_exception(std::size_t size) __asm__("__real___cxa_allocate_exception");
void* counted_exception(std::size_t size) __asm__("__wrap___cxa_allocate_exception");
void* counted_exception(std::size_t size) {
  ++costs.throws;
  return real_exception(size);
}

void real_rethrow(std::exception_ptr exception) __asm__(
    "__real__ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE");
void counted_rethrow(std::exception_ptr exception) __asm__(
    "__wrap__ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE");
void counted_rethrow(std::exception_ptr exception) {
  ++costs.throws;
  real_rethrow(std::move(exception));
}

TEST_CASE("the counters see the library's allocations and throws") {
  leat::Stage<int> orphan({}, ignore);
  costs = {};
  CHECK_THROWS((void)orphan.try_inject(1));
  CHECK(costs.allocations > 0);
  CHECK(costs.throws > 0);
}

SIMULATED_TEST("refusing an item costs no throw and no allocation") {
  leat::Stage<int> stage(fixed(1, 4), takes(1s));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 5);
    costs = {};
    for (int item = 0; item < 1000; ++item) (void)stage.try_inject(item);
    const Costs spent = costs;
    CHECK(spent.allocations == 0);
    CHECK(spent.throws == 0);
  });
  CHECK(stage.stats().refused == 1000);
}

SIMULATED_TEST("shedding items and calls costs no throw and no allocation") {
  leat::Stage<int> stage({.max_workers = 1, .shed_after = 1ms}, takes(1h));
  stage.on_drop(ignore);
  leat::Supervisor supervisor(stage);
  int shed = 0;
  Costs spent;
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int round = 0; round < 1010; ++round) {
      // The queue's storage has grown by now.
      if (round == 10) costs = {};
      co_await stage.inject(round);
      const auto outcome = co_await leat::attempt(stage.call(round));
      if (outcome.error() == leat::Errc::overloaded) ++shed;
    }
    spent = costs;
  });
  CHECK(shed == 1010);
  // Under AddressSanitizer no frame is reused, and the supervisor needs one for each of its waits.
  if (!leat::detail::address_sanitizer) CHECK(spent.allocations == 0);
  CHECK(spent.throws == 0);
}
