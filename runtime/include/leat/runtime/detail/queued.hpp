#pragma once

#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/wait_list.hpp>

namespace leat::detail {

/// The base of an operation that waits in a list, and whose one failure is that the list's owner is
/// closed or destroyed. `Derived::name` names the operation in that failure.
template <class Derived>
class Queued : public Operation<Derived>, public Waiter {
 public:
  void refuse() noexcept { refused_ = true; }

  [[nodiscard]] bool failed() const noexcept { return refused_; }
  Error error() { return {Errc::closed, Derived::name}; }

 protected:
  Queued() = default;
  Queued(Queued&&) noexcept = default;
  ~Queued() = default;

 private:
  bool refused_ = false;
};

/// Fails every waiter. The lock must be held.
template <class W>
void refuse_all(WaitList<W>& waiters) noexcept {
  while (!waiters.empty()) {
    waiters.front().refuse();
    waiters.wake(waiters.front());
  }
}

}  // namespace leat::detail
