#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include <leat/stages/options.hpp>

#include "stage/snapshot.hpp"

namespace leat::detail {

/// How many workers a stage should have, by the clog/scan rule of the NMSTL library: a clog adds
/// workers until it is gone, and scans retire them once there has been none for a while.
class ClogScan {
 public:
  ClogScan(Tuning tuning, std::size_t quiet_scans_needed) noexcept
      : classic_(tuning == Tuning::classic), quiet_scans_needed_(quiet_scans_needed) {}

  /// The backlog that more workers are the answer to. To the classic rule, that is any.
  [[nodiscard]] Facts reason_to_grow() const noexcept {
    return classic_ ? fact::backlog : fact::short_of_workers;
  }

  /// What counts as a clog for the scans. The classic rule judges that as an item arrives, so it
  /// counts even if it has cleared by the supervisor's next turn.
  [[nodiscard]] Facts clog() const noexcept {
    return classic_ ? fact::arrival_in_backlog : fact::short_of_workers;
  }

  /// Whether there has been a clog since the last scan.
  [[nodiscard]] bool clogged() const noexcept { return clogged_; }

  /// How many workers the stage's work calls for, if there were no limit.
  std::size_t demand(const Snapshot& stage) noexcept {
    clogged_ = clogged_ || stage.was(clog());
    const std::size_t present = stage.is(reason_to_grow())  ? stage.active + stage.waiting
                                : stage.is(fact::unstaffed) ? 1
                                                            : 0;
    return classic_ ? std::max(present, stage.peak_demand) : present;
  }

  /// How many of `workers` to retire. `peak` is the most that were busy since the last scan.
  std::size_t scan(std::size_t workers, std::size_t fewest, std::size_t peak) noexcept {
    if (std::exchange(clogged_, false)) quiet_scans_ = 0;
    const bool may_retire = quiet_scans_ > quiet_scans_needed_ && workers > fewest;
    ++quiet_scans_;
    if (!may_retire) return 0;
    if (classic_) return 1;
    const std::size_t unused = workers - std::min(peak, workers);
    return std::min((unused + 1) / 2, workers - fewest);
  }

 private:
  bool classic_;
  std::size_t quiet_scans_needed_;
  std::size_t quiet_scans_ = 0;
  bool clogged_ = false;
};

}  // namespace leat::detail
