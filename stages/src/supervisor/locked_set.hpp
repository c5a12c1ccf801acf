#pragma once

#include <deque>
#include <mutex>

#include "stage/core.hpp"

namespace leat::detail {

/// Holds the locks of several stages, to see them at one instant. There is one such set at a time
/// in a process, since two supervisors could otherwise each wait for a lock that the other has.
class LockedSet {
 public:
  StageCore::Locked& add(StageCore& stage) {
    return stages_.emplace_back(stage, StageCore::Locked::By::supervisor);
  }

  [[nodiscard]] auto begin() noexcept { return stages_.begin(); }
  [[nodiscard]] auto end() noexcept { return stages_.end(); }

 private:
  static inline std::mutex one_at_a_time_;

  std::lock_guard<std::mutex> guard_{one_at_a_time_};
  std::deque<StageCore::Locked> stages_;
};

}  // namespace leat::detail
