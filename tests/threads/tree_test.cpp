#include <algorithm>
#include <memory>
#include <stdexcept>

#include "support/loops.hpp"

using namespace support;

namespace {

/// A tree of tasks on every loop, in which one task stops all the others.
struct Tree {
  enum class Stop { by_cancel, by_throw };

  /// Numbered as in a heap. Every task holds a copy of `sap`, whether it has started or not.
  leat::Task<> grow(leat::Scope& scope, std::size_t number, std::shared_ptr<int> sap) {
    ++visits[number];
    if (number == stopper && stop == Stop::by_throw) throw std::runtime_error("planned");
    if (number == stopper) root->cancel();

    const auto branch = [&](leat::Scope& into) {
      for (const std::size_t child : {2 * number, 2 * number + 1}) {
        if (child < visits.size())
          into.spawn_anywhere(&Tree::grow, this, std::ref(into), child, sap);
      }
    };
    // Some add to the scope that they are in, and some have their own.
    if (number % 3 == 0) {
      co_await leat::with_scope(branch);
    } else {
      branch(scope);
    }
    if (number % 5 == 0) co_await forever();
  }

  Stop stop;
  std::size_t stopper;
  leat::Scope* root = nullptr;
  Ints visits = Ints(256);
};

}  // namespace

LOOPS_TEST(3, "any task of a tree across loops can stop it, and every task is then gone") {
  for (std::size_t stopper = 1; stopper < 256; ++stopper) {
    Tree tree{stopper % 2 == 0 ? Tree::Stop::by_cancel : Tree::Stop::by_throw, stopper};
    const auto sap = std::make_shared<int>();
    const auto result = co_await leat::attempt(leat::with_scope([&](leat::Scope& scope) {
      tree.root = &scope;
      return tree.grow(scope, 1, sap);
    }));
    CAPTURE(stopper);
    REQUIRE(result.message() == (tree.stop == Tree::Stop::by_throw ? "planned" : ""));
    REQUIRE(sap.use_count() == 1);
    REQUIRE(tree.visits[stopper] == 1);
    REQUIRE(*std::max_element(tree.visits.begin(), tree.visits.end()) == 1);
  }
}
