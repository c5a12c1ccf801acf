#pragma once

#include <source_location>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {

/// A fiber that a scope has spawned. It owns its function and arguments, and frees itself.
class Child : public Fiber, public Pooled {
 protected:
  Child(const Group& group, std::source_location place, Step first) noexcept
      : Fiber(group.environment(), PackedPlace(place), first) {}
  ~Child() = default;

  /// For one that ended on its group's loop without a failure. `free` destroys it.
  template <class Free>
  [[gnu::always_inline]] void leave_and(Free free) noexcept {
    Group& group = *this->group();
    unlink_for_good();
    free();
    if (group.minds_departures()) [[unlikely]] {
      group.notice_departure();
    }
  }

  /// For one that ended in any way. On the group's loop.
  void leave_group(Ending ending, Error error) noexcept;
};

}  // namespace leat::detail
