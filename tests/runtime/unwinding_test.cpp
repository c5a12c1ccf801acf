#include <optional>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Notes what `failed_or_cancelled` says as it is destroyed, unless it was moved from.
class Verdict {
 public:
  explicit Verdict(std::optional<bool>& seen) : seen_(&seen) {}
  Verdict(Verdict&& other) noexcept : seen_(std::exchange(other.seen_, nullptr)) {}

  ~Verdict() {
    if (seen_ != nullptr) *seen_ = leat::failed_or_cancelled();
  }

 private:
  std::optional<bool>* seen_;
};

enum class Fate { returns, throws_at_once, throws_later, is_cancelled };
constexpr std::array all_fates{Fate::returns, Fate::throws_at_once, Fate::throws_later,
                               Fate::is_cancelled};

leat::Task<> meet(Fate fate) {
  if (fate == Fate::throws_at_once) throw std::runtime_error("at once");
  if (fate == Fate::throws_later) co_await throw_after(1ms, "later");
  if (fate == Fate::is_cancelled) co_await forever();
}

/// Checks the verdict that `run(verdict, fate)` gives for each fate, and that none lingers.
template <class Run>
leat::Task<> check_each_fate(Run run) {
  for (const Fate fate : all_fates) {
    std::optional<bool> seen;
    const leat::Duration limit = fate == Fate::is_cancelled ? 10ms : 1h;
    (void)co_await leat::attempt(leat::timeout(limit, run(Verdict(seen), fate)));
    CAPTURE(static_cast<int>(fate));
    CHECK(seen == (fate != Fate::returns));
    CHECK_FALSE(leat::failed_or_cancelled());
  }
}

}  // namespace

SIMULATED_TEST("a local learns that its task failed or was cancelled") {
  co_await check_each_fate([](Verdict verdict, Fate fate) -> leat::Task<> {
    const Verdict local(std::move(verdict));
    co_await meet(fate);
  });
}

SIMULATED_TEST("a coroutine's parameter learns how its task ended") {
  co_await check_each_fate([](Verdict, Fate fate) -> leat::Task<> { co_await meet(fate); });
}

SIMULATED_TEST("what an operand of timeout has captured learns how it ended") {
  co_await check_each_fate([](Verdict verdict, Fate fate) {
    return leat::timeout(1h, [held = std::move(verdict), fate] { return meet(fate); });
  });
}

LOOPS_TEST(2, "an argument of a spawned task learns how that ended, on any loop") {
  for (const std::size_t loop : {0U, 1U}) {
    co_await check_each_fate([loop](Verdict verdict, Fate fate) {
      return leat::with_scope([loop, fate, held = std::move(verdict)](leat::Scope& scope) mutable {
        scope.spawn_on(loop, [fate](const Verdict&) { return meet(fate); }, std::move(held));
      });
    });
  }
}

SIMULATED_TEST("a task that catches an exception has not failed") {
  std::optional<bool> seen;
  const auto recover = [](Verdict, Fate fate) -> leat::Task<> {
    try {
      co_await meet(fate);
    } catch (const std::runtime_error&) {
      co_return;
    }
  };
  for (const Fate fate : {Fate::throws_at_once, Fate::throws_later}) {
    co_await recover(Verdict(seen), fate);
    CHECK(seen == false);
  }
}
