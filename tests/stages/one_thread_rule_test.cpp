#include "supervisor/one_thread_rule.hpp"

#include <cstdint>

#include "helpers.hpp"

namespace {

/// A stage on threads, as the rule sees it.
struct Threads {
  /// Runs for `length`, finishing so many items a millisecond with one thread and with several.
  /// Gives the milliseconds that it spent on one.
  int run(std::chrono::milliseconds length, std::uint64_t with_one, std::uint64_t with_several) {
    int alone = 0;
    for (; length > 0ms; --length) {
      alone += rule.applies() ? 1 : 0;
      finished += rule.applies() ? with_one : with_several;
      rule.update(time += 1ms, finished);
    }
    return alone;
  }

  leat::detail::OneThreadRule rule;
  leat::TimePoint time;
  std::uint64_t finished = 0;
};

}  // namespace

TEST_CASE("a flood of quick items is left to one thread, until an item blocks") {
  Threads threads;
  CHECK(threads.run(100ms, 20'000, 5'000) == 99);
  CHECK(threads.run(100ms, 0, 0) == 1);
  CHECK(threads.run(100ms, 20'000, 5'000) == 99);
}

TEST_CASE("one thread is seldom tried where it is slower, and never short of a flood") {
  CHECK(Threads().run(20s, 1'000, 4'000) <= 30);
  CHECK(Threads().run(20s, 900, 900) == 0);
}
