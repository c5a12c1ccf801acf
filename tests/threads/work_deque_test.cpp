#include <algorithm>
#include <atomic>
#include <thread>

#include <leat/runtime/detail/work_deque.hpp>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Its members are plain, so that TSan sees any hand-over that the deque has not ordered.
struct DequeItem {
  bool written = false;
  int times_taken = 0;
};

leat::Task<> sum_leaves(int depth, std::atomic<int>& leaves) {
  if (depth == 0) co_return void(leaves.fetch_add(1, std::memory_order_relaxed));
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    for (int child = 0; child < 3; ++child) {
      scope.spawn_anywhere(sum_leaves, depth - 1, std::ref(leaves));
    }
    if (depth % 2 == 0) co_await scope.join();
  });
}

}  // namespace

TEST_CASE("each item of a deque is taken once, while thieves come and go and it grows") {
  (void)leat::detail::register_for_barriers();
  const bool may_calm_down = leat::detail::has_quick_barrier();
  leat::detail::WorkDeque<DequeItem> deque;
  std::vector<DequeItem> items(300'000);
  const auto take = [](DequeItem* item) {
    if (item != nullptr) item->times_taken += item->written ? 1 : 100;
    return item != nullptr;
  };
  std::atomic<int> stolen{0};
  {
    const auto steal = [&](const std::stop_token& stop) {
      for (int round = 0; !stop.stop_requested(); ++round) {
        if (take(deque.steal([](DequeItem&) {}))) stolen.fetch_add(1, std::memory_order_relaxed);
        // A pause lets the owner stop using barriers.
        if (round % 64 == 0) std::this_thread::sleep_for(20us);
      }
    };
    const std::jthread first(steal);
    const std::jthread second(steal);

    // Mostly one or two items at a time, so that the ends meet.
    for (std::size_t next = 0, round = 0; next < items.size(); ++round) {
      const std::size_t end = std::min(items.size(), next + (round % 999 == 0 ? 300 : round % 3));
      for (; next < end; ++next) {
        items[next].written = true;
        if (!deque.has_room()) REQUIRE(deque.make_room());
        (void)deque.push(items[next]);
      }
      while (round == 0 && stolen.load(std::memory_order_relaxed) == 0) std::this_thread::yield();
      if (round % 7 == 0) take(deque.pop_oldest());
      if (round % 5 == 0) take(deque.pop_if([](const DequeItem& item) { return item.written; }));
      while (take(deque.pop())) continue;
      if (round % 16 == 0) deque.calm_down([&] { return may_calm_down; });
      if (round % 2500 == 0) deque.shrink();
    }
  }
  CHECK(std::ranges::all_of(items, [](const DequeItem& item) { return item.times_taken == 1; }));
}

LOOPS_TEST(3, "trees that loops steal from are walked whole, or cancelled at any point") {
  for (int round = 0; round < 200; ++round) {
    std::atomic<int> leaves{0};
    const leat::Duration limit = round % 2 == 0 ? leat::Duration(1h) : 10us * round;
    const auto walk = co_await leat::timeout(limit, sum_leaves(6, leaves));
    REQUIRE((walk.timed_out() ? leaves <= 729 : leaves == 729));
  }
}
