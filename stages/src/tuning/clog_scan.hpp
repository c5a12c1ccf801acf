#pragma once

#include <algorithm>
#include <cstddef>

#include <leat/stages/options.hpp>

namespace leat::detail {

/// When a stage may shed workers, by the clog/scan rule of the NMSTL library: numbers in, decisions
/// out.
class ClogScan {
 public:
  ClogScan(Tuning tuning, std::size_t quiet_scans_needed) noexcept
      : tuning_(tuning), quiet_scans_needed_(quiet_scans_needed) {}

  void clog() noexcept { quiet_scans_ = 0; }

  /// How many of `workers` to retire. `peak` is the most that were busy since the last scan.
  std::size_t scan(std::size_t workers, std::size_t fewest, std::size_t peak) noexcept {
    const bool may_retire = quiet_scans_ > quiet_scans_needed_ && workers > fewest;
    ++quiet_scans_;
    if (!may_retire) return 0;
    if (tuning_ == Tuning::classic) return 1;
    const std::size_t unused = workers - std::min(peak, workers);
    return std::min((unused + 1) / 2, workers - fewest);
  }

 private:
  Tuning tuning_;
  std::size_t quiet_scans_needed_;
  std::size_t quiet_scans_ = 0;
};

}  // namespace leat::detail
