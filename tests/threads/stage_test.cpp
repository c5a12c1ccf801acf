// A caller outside the supervisor's body may still be cancelling its call when the stage ends.

#include <atomic>
#include <memory>

#include <leat/stages.hpp>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Runs a stage for one call from loop 1, and destroys it at once. The caller cancels as soon as
/// the handler has started. If `waits_for_cancel`, the handler holds its loop until then.
leat::Task<> serve_one_call(bool waits_for_cancel) {
  leat::Event started;
  std::atomic<bool> cancelled{false};
  const auto handle = [&](int item) -> leat::Task<int> {
    started.set();
    if (waits_for_cancel) cancelled.wait(false);
    co_return item;
  };
  auto stage = std::make_unique<leat::Stage<int, int>>(leat::StageOptions{}, handle);
  auto supervisor = std::make_unique<leat::Supervisor>(*stage);

  int answer = 0;
  const auto call = [&]() -> leat::Task<> { answer = co_await stage->call(7); };
  const auto call_and_cancel = [&](leat::Scope& scope) -> leat::Task<> {
    scope.spawn(call);
    co_await started.wait();
    scope.cancel();
    cancelled = true;
    cancelled.notify_one();
  };
  const auto serve = [&]() -> leat::Task<> {
    co_await supervisor->run(started.wait());
    supervisor.reset();
    stage.reset();
  };
  co_await leat::when_all(serve,
                          leat::on_loop(1, [&] { return leat::with_scope(call_and_cancel); }));
  REQUIRE(answer == 7);
}

}  // namespace

LOOPS_TEST(2, "a stage may be destroyed while a cancellation is on its way to the call's worker") {
  for (int round = 0; round < 20; ++round) co_await serve_one_call(true);
}

LOOPS_TEST(2, "a call may be cancelled while its stage answers it and is destroyed") {
  for (int round = 0; round < 300; ++round) co_await serve_one_call(false);
}
