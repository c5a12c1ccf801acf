#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <leat/runtime/scope.hpp>

#include "stage/core.hpp"
#include "supervisor/descriptor_limit.hpp"
#include "supervisor/one_thread_rule.hpp"
#include "supervisor/start_limit.hpp"
#include "tuning/clog_scan.hpp"
#include "tuning/shedder.hpp"

namespace leat::detail {

/// The supervisor's dealings with one stage. In each round it `look`s, and then `decide`s.
class StageControl {
 public:
  StageControl(StageCore& stage, const SupervisorOptions& options);

  [[nodiscard]] StageCore& stage() const noexcept { return stage_; }
  [[nodiscard]] std::size_t fewest_workers() const noexcept { return fewest_; }

  /// `max_workers`, or fewer if its handlers would run out of processors.
  [[nodiscard]] std::size_t most_workers() const noexcept;

  /// Makes the stage run. It has no workers until the first round.
  void open(Event& wake_supervisor);

  /// Takes a snapshot, and sheds and flushes what is due.
  void look(TimePoint time);
  [[nodiscard]] const Snapshot& snapshot() const noexcept { return snapshot_; }
  [[nodiscard]] std::vector<Sample>& samples() noexcept { return samples_; }

  /// In a round that is a scan, retires the workers that have not been needed.
  void scan(std::size_t limit);

  /// Ends the round, and starts the workers that it calls for. `decision` has the limit, and what
  /// the caller wants to be woken for. Returns when the next round is due, if nothing happens.
  TimePoint decide(Decision decision, Scope& scope, TimePoint time);

  /// Once the stage is closed and has no workers: drops all that is left.
  void finish() noexcept;

 private:
  void shed(TimePoint time);
  void consider_one_thread(Decision& decision, TimePoint time) noexcept;
  void watch_descriptors(TimePoint time) noexcept;
  std::size_t staff(std::size_t limit, std::size_t usable, Scope& scope, TimePoint time);
  void note_failed_start(const Error& error, TimePoint time);
  Facts report_clog();
  void set_workers(std::size_t count, std::string_view reason);
  void drop(Worker& carrier);
  void drop_all(Worker& carrier) noexcept;
  void log_unseen_drops() noexcept;

  StageCore& stage_;
  ClogScan rule_;
  StartLimit starts_;
  DescriptorLimit descriptors_;
  OneThreadRule one_thread_;
  Shedder shedder_;
  /// A worker that never runs. It carries items from the queue to `on_drop`.
  std::unique_ptr<Worker> carrier_;

  Snapshot snapshot_;
  std::vector<Sample> samples_;
  std::size_t fewest_;
  std::size_t workers_ = 0;
  TimePoint next_round_ = TimePoint::max();
  /// Whether a round is due anyway, in time to shed what arrives meanwhile.
  bool shed_timer_set_ = false;
  bool clog_reported_ = false;
  bool failed_start_logged_ = false;
  std::uint64_t unseen_drops_ = 0;
  std::uint64_t unmovable_drops_ = 0;
};

}  // namespace leat::detail
