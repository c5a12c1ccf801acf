#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <leat/runtime/scope.hpp>

#include "stage/stage_state.hpp"
#include "tuning/clog_scan.hpp"
#include "tuning/shedder.hpp"

namespace leat::detail {

/// The supervisor's dealings with one stage: it starts and retires its workers, flushes its
/// batches, sheds its items, and closes it. Each call takes the lock, unless it says otherwise.
class Governor {
 public:
  Governor(StageState& stage, const SupervisorOptions& options);

  [[nodiscard]] StageState& stage() const noexcept { return stage_; }

  /// Makes the stage run on this loop, or on all. It has no workers until `grow`.
  void start(Event& bell, TimePoint time);

  /// What the stage does from here on rings the bell again.
  void begin_round() noexcept;

  /// Flushes a batch that has lingered, or with `flush_now` any, and sheds what has waited too
  /// long.
  void tend(TimePoint time, bool flush_now);
  /// When `tend` is next due.
  [[nodiscard]] TimePoint next_tending() const noexcept { return next_tending_; }

  /// Judges whether there is a clog, and adds the workers that it calls for.
  void grow(Scope& scope);
  void scan();

  /// Refuses all further items, and has the workers leave. Needs the lock.
  void close_locked() noexcept;
  /// Once it is closed and has no workers: accounts for all that is left, and lets go of the bell.
  void finish() noexcept;

 private:
  /// Evicts what has waited too long, and returns whether there was any.
  bool shed(TimePoint time);
  /// These three need the lock.
  void tend_batch(TimePoint time, bool flush_now) noexcept;
  [[nodiscard]] std::optional<TimePoint> oldest() const noexcept;
  std::size_t evict(std::optional<TimePoint> time);
  /// Without the lock.
  void drop(Load& load);
  void drop_all(Load& load) noexcept;
  void retire_above_ceiling();
  void log_change(std::size_t from, std::size_t to, std::string_view reason) const;
  void log_unseen_drops() noexcept;

  StageState& stage_;
  ClogScan rule_;
  Shedder shedder_;
  std::unique_ptr<Load> evicted_;
  TimePoint next_tending_ = TimePoint::max();
  std::uint64_t accepted_at_last_look_ = 0;
  std::uint64_t unseen_drops_ = 0;
  std::uint64_t unmovable_drops_ = 0;
};

}  // namespace leat::detail
