#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <leat/runtime/event.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/stages/report.hpp>

#include "supervisor/control_loop.hpp"
#include "supervisor/cycles.hpp"

namespace leat::detail {

/// What a supervisor does for all of its stages together: it runs the body, breaks cycles, drains
/// and stops. A `ControlLoop` does the rest for each. Every decision is made on one loop.
class Supervision {
 public:
  explicit Supervision(const SupervisorOptions& options);
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;
  ~Supervision();

  void add(StageCore& stage);
  /// For a stage that is being destroyed.
  void remove(StageCore& stage) noexcept;
  void share_ceiling(const std::vector<StageCore*>& stages);
  [[nodiscard]] Report report() const;

  Task<> run(Task<> body);

  // For the control loops.

  [[nodiscard]] const SupervisorOptions& options() const noexcept { return options_; }
  [[nodiscard]] bool is_draining() const noexcept { return phase_ == Phase::draining; }
  [[nodiscard]] bool is_on_cycle(const StageCore& stage) const noexcept {
    return cycles_.includes(stage);
  }
  /// Scans keep to one beat, however many are left out.
  [[nodiscard]] TimePoint scan_after(TimePoint time) const noexcept;
  /// What the drain and the search for cycles need to hear of, and what they do when they have.
  [[nodiscard]] Facts facts_to_watch(const StageCore& stage) const noexcept;
  void attend_to(StageCore& stage, const Snapshot& snapshot);
  /// For each scan of any stage.
  void look_for_shared_cycles(TimePoint time);

 private:
  enum class Phase { waiting, running, draining, ended };

  Task<> supervise(Scope& scope, Task<> body);
  void start_loop(const std::vector<StageControl*>& stages);
  Task<> run_body(Task<> body);
  Task<> drain();
  void flush_unfed_batches();
  enum class Drain { not_yet, next_callback, closed };
  Drain seal_or_close(StageCore* next);
  [[nodiscard]] StageCore* next_with_on_drain() const;
  void stop() noexcept;
  void finish() noexcept;

  const SupervisorOptions options_;
  Phase phase_ = Phase::waiting;
  /// While it runs.
  Home* home_ = nullptr;
  Scope* scope_ = nullptr;
  TimePoint start_;
  Error body_error_;

  /// Held to change `controls_`, and to read it from another thread.
  mutable std::mutex controls_mutex_;
  std::list<StageControl> controls_;
  std::unordered_map<const StageCore*, std::list<StageControl>::iterator> positions_;
  std::vector<std::vector<StageControl*>> shared_ceilings_;
  std::list<ControlLoop> loops_;
  Cycles cycles_;
  TimePoint next_look_for_shared_cycles_;

  /// Set when the body has ended, and then whenever a stage may have drained.
  Event drain_news_;
  Event drained_;
  /// The stage that was last found not to have drained, which is the one to look at first.
  StageCore* undrained_ = nullptr;
  std::vector<StageCore*> batched_;
};

}  // namespace leat::detail
