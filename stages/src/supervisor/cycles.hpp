#pragma once

#include <algorithm>
#include <vector>

#include "stage/core.hpp"

namespace leat::detail {

/// Handlers that put items into their own or an earlier stage can come to wait for one another.
/// This knows the stages that lie on a cycle of the waits seen so far. Only those need watching.
class Cycles {
 public:
  [[nodiscard]] bool includes(const StageCore& stage) const noexcept {
    return std::ranges::find(stages_, &stage) != stages_.end();
  }

  /// Looks for a cycle through a stage that has a new dependent. True if that adds any stage.
  bool find_through(StageCore& stage);
  /// For a stage of which `fact::on_shared_cycle` has been seen.
  void add_shared(StageCore& stage);

  /// Admits items over capacity until no cycle of waits for room is left, and then fails a call in
  /// any cycle of calls that cannot progress.
  void break_all();

 private:
  std::vector<StageCore*> stages_;
  bool any_is_shared_ = false;
};

/// A supervisor keeps no record of waits by the stages of others. So it looks for a cycle through
/// those at each scan, breaks it, and tells its stages, whose supervisors watch them from then on.
void break_shared_cycles_through(StageCore& stage);

}  // namespace leat::detail
