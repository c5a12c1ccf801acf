#pragma once

#include <source_location>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {

/// A fiber that a scope has spawned. It owns its function and arguments, and frees itself.
class Child : public Fiber, public Pooled {
 protected:
  Child(Group& group, std::source_location place) : Fiber(&group, group.parent().context(), place) {
    if (this_thread.fiber == nullptr || this_fiber().context() != context()) [[unlikely]] {
      take_values_of_spawner();
    }
  }

  ~Child() {
    if (owns_context()) [[unlikely]] {
      drop_own_context();
    }
  }

  /// On the group's loop.
  template <class Outcome>
  [[gnu::always_inline]] void leave_group(Ending ending, Outcome& outcome) noexcept {
    if (ending == Ending::unwound) [[unlikely]] {
      group()->remove_cancelled(*this);
    } else if (outcome.failed()) [[unlikely]] {
      report(outcome);
    } else {
      group()->remove_finished(*this);
    }
  }

 private:
  void take_values_of_spawner();

  template <class Outcome>
  [[gnu::noinline, gnu::cold]] void report(Outcome& outcome) noexcept {
    group()->remove_failed(*this, outcome.error());
  }
};

}  // namespace leat::detail
