#pragma once

#include <algorithm>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/timer.hpp>

#include "stage/core.hpp"

namespace leat::detail {

/// Cancels a handler that has run for its stage's `timeout`, less its waits for room in stages.
class AttemptTimer final : Timer {
 public:
  AttemptTimer(WorkerRecord& worker, Group& handler) noexcept
      : worker_(worker), handler_(handler), limit_(worker.stage().options().timeout) {
    arm(Delay(limit_).after(start_));
  }
  AttemptTimer(const AttemptTimer&) = delete;
  AttemptTimer& operator=(const AttemptTimer&) = delete;
  ~AttemptTimer() { disarm(); }

 private:
  /// A handler that is blocked with little time left is looked at this often in a `timeout`.
  static constexpr int most_looks = 64;

  void expire() noexcept override {
    const Duration blocked = worker_.waits_for_room.total() - blocked_before_;
    const Duration left = limit_ - (now() - start_ - blocked);
    if (left > Duration::zero()) return arm(now() + std::max(left, limit_ / most_looks));
    worker_.worker().timeout = worker_.stage().timeout_error().exception();
    handler_.cancel_members();
  }

  WorkerRecord& worker_;
  Group& handler_;
  Duration limit_;
  TimePoint start_ = now();
  Duration blocked_before_ = worker_.waits_for_room.total();
};

}  // namespace leat::detail
