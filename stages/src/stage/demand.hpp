#pragma once

#include <cstddef>

#include "stage/stage_state.hpp"

namespace leat::detail {

/// How many loads workers could take now. Needs the lock.
std::size_t ready_loads(const StageState& stage, const Backlog::Counts& counts) noexcept;

/// How a stage's work compares with its workers, in loads that could run at the same time.
struct Demand {
  /// Needs the lock.
  explicit Demand(const StageState& stage) noexcept;

  [[nodiscard]] bool exceeds_workers() const noexcept { return waiting > available; }

  Backlog::Counts counts;
  /// What workers could take now.
  std::size_t ready;
  /// That, and what blocked injectors would add to it.
  std::size_t waiting;
  /// The workers that hold nothing, as far as the limit lets them take something.
  std::size_t available;
  /// Whether more workers could help, by the stage's tuning rule.
  bool may_grow;
  /// How many to add now.
  std::size_t workers_wanted = 0;
  /// Whether the limit keeps out workers that could help.
  bool at_ceiling = false;
  /// Whether there is a clog to tell `on_clogged` of.
  bool clogged;
  /// Whether it holds an item, other than one that waits for its batch to fill.
  bool working;
};

}  // namespace leat::detail
