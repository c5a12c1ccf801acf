#pragma once

#include <source_location>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {

/// A fiber that a scope has spawned. It owns its function and arguments, and frees itself.
class Child : public Fiber, public Pooled {
 protected:
  Child(Group& group, std::source_location place) noexcept : Fiber(&group, place) {}
  ~Child() = default;

  /// The first turn. True if the work finished at once.
  template <class Work>
  [[gnu::always_inline]] bool begin(Work& work) noexcept {
    if (cancelled()) [[unlikely]] {
      unwind();
      return false;
    }
    take_turn();
    return work.begin();
  }

  /// On the group's loop.
  template <class Outcome>
  [[gnu::always_inline]] void leave_group(Ending ending, Outcome& outcome) noexcept {
    group()->remove(*this, ending == Ending::finished);
    if (outcome.failed()) [[unlikely]] {
      report(outcome);
    }
  }

 private:
  template <class Outcome>
  [[gnu::noinline, gnu::cold]] void report(Outcome& outcome) noexcept {
    group()->fail(outcome.error());
  }
};

}  // namespace leat::detail
