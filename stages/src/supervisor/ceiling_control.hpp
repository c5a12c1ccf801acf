#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "stage/stage_state.hpp"
#include "tuning/ceiling.hpp"

namespace leat::detail {

/// Connects a `Ceiling` to the stages under it: it takes their readings, and sets their limits.
/// Stages that share one are each given a part, so that their workers need no common lock.
class CeilingControl {
 public:
  /// The stages must have started.
  explicit CeilingControl(std::vector<StageState*> stages);

  /// Takes a reading if one is due, and brings the limits up to date.
  void attend(TimePoint time);
  void scan(TimePoint time);

  /// When a reading is due, unless completions bring it sooner.
  [[nodiscard]] TimePoint next_reading() const noexcept { return next_reading_; }

 private:
  struct Member {
    StageState* stage;
    /// How many workers it could keep busy, and how many it gets.
    std::size_t need = 0;
    std::size_t share = 0;
    std::uint64_t completions = 0;
  };

  struct Survey {
    Reading reading;
    bool at_ceiling = false;
    bool reading_due = false;
  };

  Survey survey(TimePoint time);
  void apportion();
  void apply(TimePoint time, bool ask_for_reading);
  void log(const std::optional<Move>& move) const;

  std::vector<Member> members_;
  std::string name_;
  Ceiling ceiling_;
  bool watching_ = false;
  TimePoint next_reading_ = TimePoint::max();
};

}  // namespace leat::detail
