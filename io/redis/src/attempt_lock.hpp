#pragma once

// Attempts of a consumer's handler run side by side, except that an entry's last one runs alone.
// That holds the others up, so it is done only for a limited time, its `patience`. Otherwise one
// handler that hangs would stop the whole consumer. The patience doubles each time that it runs
// out, so handlers that are merely slow fit into it in the end.

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/list.hpp>
#include <leat/runtime/shared_mutex.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail::redis {

class AttemptLock {
 public:
  using Guard = SharedMutex::Guard;

  /// Marks an attempt as running for its own lifetime, which may be longer than its guard's.
  class Running : public ListNode {
   public:
    explicit Running(AttemptLock& lock) noexcept : began_alone_(lock.running_.empty()) {
      lock.running_.push_back(*this);
    }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { unlink(); }

    [[nodiscard]] bool began_alone() const noexcept { return began_alone_; }

   private:
    friend AttemptLock;
    const TimePoint began_ = now();
    const bool began_alone_;
  };

  auto lock_shared() { return mutex_.lock_shared(); }
  /// Waits for the other attempts to end. It keeps new ones from starting only while none has run
  /// for `patience`. If a slow one then outlasts `patience` again, this gives a shared guard, since
  /// that one may never end and the caller's entry may well succeed.
  Task<Guard> lock_alone(Duration& patience);

 private:
  SharedMutex mutex_;
  /// The oldest is first.
  List<Running> running_;
};

/// Twice `patience`, or the longest duration.
inline Duration doubled(Duration patience) noexcept {
  return patience < Duration::max() / 2 ? 2 * patience : Duration::max();
}

}  // namespace leat::detail::redis
