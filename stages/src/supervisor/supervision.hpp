#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include <leat/runtime/event.hpp>
#include <leat/runtime/result.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/stages/report.hpp>

#include "supervisor/ceiling_control.hpp"
#include "supervisor/governor.hpp"

namespace leat::detail {

/// The supervisor's coroutine. It sleeps until a stage rings its bell or a time comes, and then
/// makes a round of all the stages. Every decision is made here, on one loop.
class Supervision {
 public:
  explicit Supervision(const SupervisorOptions& options);
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;
  ~Supervision();

  void add(StageState& stage);
  /// For a stage that is being destroyed.
  void remove(StageState& stage) noexcept;
  void share_ceiling(std::vector<StageState*> stages);

  Task<> run(Task<> body);

  [[nodiscard]] Report report() const;
  /// Whether the caller is on the one thread that runs the stage's handlers and callbacks.
  [[nodiscard]] bool has_only_local_workers(const StageState& stage) const noexcept;

 private:
  enum class Phase { waiting, running, draining, ended };

  void start();
  void add_ceiling_for(StageState& stage);
  Task<> run_body(Task<> body);
  Task<> supervise(Scope& scope, Task<> body);
  /// Returns when the next round is due, if no stage rings before.
  TimePoint make_round(Scope& scope);
  void scan(TimePoint time);
  [[nodiscard]] TimePoint scan_after(TimePoint time) const noexcept;
  void set_dormant(bool dormant) noexcept;
  void attend_to_cycles();
  [[nodiscard]] bool is_fed(const StageState& stage) const noexcept;
  bool close_if_drained();
  void stop() noexcept;
  void finish() noexcept;

  const SupervisorOptions options_;
  Phase phase_ = Phase::waiting;
  Home* home_ = nullptr;
  Event bell_;
  Error body_error_;

  /// Held to change `stages_`, and to read it from another thread.
  mutable std::mutex stages_mutex_;
  std::vector<StageState*> stages_;
  std::list<Governor> governors_;
  std::vector<std::vector<StageState*>> shared_ceilings_;
  std::list<CeilingControl> ceilings_;

  TimePoint next_scan_;
  /// A digest of the stages' counters, and for how many scans it has not changed.
  std::uint64_t activity_ = 0;
  std::size_t still_scans_ = 0;
  bool dormant_ = false;
};

}  // namespace leat::detail
