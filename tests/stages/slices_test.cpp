// A real loop runs its jobs in slices, and at first looks at a yielding handler only between them.

#include "helpers.hpp"
#include "support/loops.hpp"

namespace {

/// With one worker, this would never end.
leat::Task<> check_two_items_meet(auto handler) {
  leat::Stage<int> stage({}, handler);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 2));
  CHECK(stage.stats().done == 2);
}

}  // namespace

LOOPS_TEST(1, "a handler that polls for a later item gets through on a real loop") {
  bool second_started = false;
  int yields = 0;
  co_await check_two_items_meet([&](int item) -> leat::Task<> {
    second_started |= item == 1;
    while (!second_started) {
      co_await leat::yield();
      ++yields;
    }
  });
  CHECK(yields > 60'000);
  CHECK(yields < 75'000);
}

LOOPS_TEST(1, "a handler that waits after any number of yields gets a second worker") {
  for (const int yields : {1, 2, 63, 64, 127, 128, 129, 1000}) {
    leat::Event second_started;
    co_await check_two_items_meet([&](int item) -> leat::Task<> {
      if (item == 1) second_started.set();
      for (int turn = 0; turn < yields; ++turn) co_await leat::yield();
      co_await second_started.wait();
    });
  }
}
