#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <leat/runtime/event.hpp>

#include "supervisor/stage_control.hpp"
#include "tuning/ceiling.hpp"
#include "tuning/pacer.hpp"

namespace leat::detail {

/// The coroutine that supervises one stage, or several that share a ceiling. It sleeps until one of
/// them has news or a time comes, so a stage that is idle costs the others nothing.
class ControlLoop {
 public:
  /// Opens the stages.
  ControlLoop(Supervision& supervision, const std::vector<StageControl*>& stages);

  /// Takes a snapshot of each stage and applies a decision to it.
  void make_round(Scope& scope);
  /// Makes the later rounds, until `stop`.
  Task<> run(Scope& scope);

  /// Has it make a round soon.
  void wake() noexcept { wake_.set(); }
  void stop() noexcept {
    stopped_ = true;
    wake();
  }

 private:
  struct Member {
    StageControl* control;
    /// How many of its workers may hold items at once.
    std::size_t limit;
    std::optional<std::size_t> more_permits{};
  };

  [[nodiscard]] bool scan_is_due(TimePoint time) noexcept;
  void note_stillness(bool scanned) noexcept;
  void tune(TimePoint time, bool scanned);
  void feed_samples();
  void log_change(std::size_t workers_before);
  [[nodiscard]] bool waits_only_for_tasks() const noexcept;
  void apportion(std::size_t ceiling) noexcept;
  [[nodiscard]] std::size_t permits_wanted(const Member& member) const noexcept;
  [[nodiscard]] bool has_enough_permits(const Member& member) const noexcept;
  void pace(TimePoint time) noexcept;
  [[nodiscard]] Decision decision_for(const Member& member) const noexcept;

  Supervision& supervision_;
  std::vector<Member> members_;
  Event wake_;
  bool stopped_ = false;
  TimePoint next_round_ = TimePoint::max();
  TimePoint next_scan_;
  std::size_t still_scans_ = 0;
  /// A sum over the stages that changes with anything worth scanning for.
  std::uint64_t progress_ = 0;

  std::optional<Ceiling> ceiling_;
  Pacer pacer_;
  /// The member that gets the next permit, if it has work.
  std::size_t turn_ = 0;
  std::vector<Sample> merged_;
  std::string name_;
  double logged_rate_ = unlimited;
};

}  // namespace leat::detail
