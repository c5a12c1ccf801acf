// Recursions of tasks are walked depth first, and that starves nothing.

#include <algorithm>
#include <numeric>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Counts the inner nodes of a binary tree that are under way.
struct TreeWalk {
  leat::Task<> by_spawning(int depth) {
    if (yields) co_await leat::yield();
    if (!enter(depth)) co_return;
    co_await leat::with_scope([&](leat::Scope& scope) {
      for (int half = 0; half < 2; ++half) {
        scope.spawn_anywhere(&TreeWalk::by_spawning, this, depth - 1);
      }
    });
    --open;
  }

  leat::Task<> by_when_all(int depth) {
    if (!enter(depth)) co_return;
    co_await leat::when_all(by_when_all(depth - 1), by_when_all(depth - 1));
    --open;
  }

  bool enter(int depth) {
    if (depth == 0) {
      ++leaves;
      return false;
    }
    most_open = std::max(most_open, ++open);
    return true;
  }

  bool yields = false;
  int leaves = 0;
  int open = 0;
  int most_open = 0;
};

constexpr int tree_depth = 15;
/// Breadth first, nearly all of the 32,767 would be open at once.
constexpr int few_nodes = 1000;

leat::Task<> keep_busy() {
  while (true) co_await leat::yield();
}

leat::Task<> use_budget(int operations) {
  leat::Event set;
  set.set();
  co_await leat::yield();
  for (int count = 0; count < operations; ++count) co_await set.wait();
}

}  // namespace

SIMULATED_TEST("a recursion of spawn_anywhere keeps few tasks alive, even if they yield") {
  for (const bool yields : {false, true}) {
    TreeWalk walk{.yields = yields};
    co_await walk.by_spawning(tree_depth);
    CHECK(walk.leaves == 1 << tree_depth);
    CHECK(walk.most_open < few_nodes);
  }
}

LOOPS_TEST(1, "a recursion of spawn_anywhere keeps few tasks alive on a busy loop") {
  TreeWalk walk;
  co_await leat::when_any(keep_busy(), walk.by_spawning(tree_depth));
  CHECK(walk.leaves == 1 << tree_depth);
  CHECK(walk.most_open < 4 * few_nodes);
}

SIMULATED_TEST("a recursion of when_all keeps few tasks alive") {
  TreeWalk walk;
  co_await walk.by_when_all(tree_depth);
  CHECK(walk.leaves == 1 << tree_depth);
  CHECK(walk.most_open < few_nodes);
}

SIMULATED_TEST("when_all starts its operands in order, wherever the budget runs out") {
  for (int used = 200; used < 260; ++used) {
    Ints order;
    const auto note = [&](int number) -> leat::Task<> {
      order.push_back(number);
      co_await TreeWalk().by_when_all(number % 7);
    };
    co_await use_budget(used);
    co_await leat::when_all(note(0), note(6), note(7), note(12), note(14));
    CHECK(order == Ints{0, 6, 7, 12, 14});
  }
}

SIMULATED_TEST("an operand of when_all starts though the one before it waits for it") {
  for (int used = 200; used < 260; ++used) {
    leat::Event started;
    const auto wait = [&]() -> leat::Task<> {
      co_await TreeWalk().by_when_all(6);
      co_await started.wait();
    };
    co_await use_budget(used);
    co_await leat::when_all(wait, [&] { started.set(); });
    CHECK(started.is_set());
  }
}

SIMULATED_TEST("a huge recursion keeps neither its neighbour nor a cancellation waiting") {
  TreeWalk walk;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    co_await leat::when_all(walk.by_when_all(40), [&] { scope.cancel(); });
  });
  CHECK(walk.leaves < 1'000'000);
}

LOOPS_TEST(1, "a stream of new tasks from spawn_anywhere does not starve an old one") {
  struct Stream {
    static void flow(leat::Scope& scope) { scope.spawn_anywhere(flow, std::ref(scope)); }
  };
  bool ran = false;
  co_await leat::with_scope([&](leat::Scope& scope) {
    scope.spawn_anywhere([&] {
      ran = true;
      scope.cancel();
    });
    Stream::flow(scope);
  });
  CHECK(ran);
}

SIMULATED_TEST("a chain of scopes or of when_all may be deeper than the thread's stack") {
  struct Chain {
    static leat::Task<> spawn(int left, int& count) {
      ++count;
      if (left == 0) co_return;
      co_await leat::with_scope(
          [&](leat::Scope& scope) { scope.spawn_anywhere(spawn, left - 1, std::ref(count)); });
    }
    static leat::Task<> pair(int left, int& count) {
      ++count;
      if (left > 0) co_await leat::when_all(pair(left - 1, count), [] {});
    }
  };
  int count = 0;
  co_await Chain::spawn(49'999, count);
  co_await Chain::pair(49'999, count);
  CHECK(count == 100'000);
}
