#pragma once

#include <leat/runtime/detail/this_thread.hpp>

namespace leat::detail {

/// Ends the program with a message if an object is used from one thread while another loop has work
/// under way in it. That costs one comparison, so it is on in every build, and a debug program gets
/// it from a release library too.
class LoopTie {
 public:
  /// Call it before touching the object. One that is not `in_use` moves to the caller's loop.
  /// `what` names it, as in "a leat::Writer".
  void check(bool in_use, const char* what) noexcept {
    if (loop_ == this_thread.home) [[likely]] {
      return;
    }
    if (in_use) refuse(what);
    loop_ = this_thread.home;
  }

 private:
  /// Returns only if the loop has ended, and so can no longer touch the object.
  [[gnu::cold]] void refuse(const char* what) const noexcept;

  const Home* loop_ = nullptr;
};

}  // namespace leat::detail
