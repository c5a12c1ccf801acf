#pragma once

#include <leat/runtime/event.hpp>
#include <leat/runtime/task.hpp>

namespace leat::websocket::detail {

/// A condition variable for the tasks of one loop.
class Condition {
 public:
  void notify_all() noexcept {
    event_.set();
    event_.reset();
  }

  /// Waits for the next `notify_all`.
  auto wait() noexcept { return event_.wait(); }

  template <class Predicate>
  Task<> until(Predicate holds) {
    while (!holds()) co_await wait();
  }

 private:
  Event event_;
};

}  // namespace leat::websocket::detail
