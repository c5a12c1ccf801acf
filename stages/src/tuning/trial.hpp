#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tuning/sample.hpp"

namespace leat::detail {

/// Measures one ceiling. It first lets the work that began under the last one pass. Then it counts
/// whole rounds (one completion a worker), because workers with equal service times finish in
/// waves, and a window that cut a wave would be off by all of it.
class Trial {
 public:
  /// Begins at `start`, and lasts until `end` or until it has counted enough, whichever is later.
  Trial(const Reading& start, std::size_t workers, std::chrono::nanoseconds end);

  /// Measures the same ceiling again, from the last reading, with no need to settle.
  void repeat(std::chrono::nanoseconds end);

  /// Gives the sample once the trial is over. It is of no use unless it is `pressed`.
  std::optional<Sample> observe(const Reading& reading);

  /// Everything since the ceiling was set, the settling included.
  [[nodiscard]] Sample so_far() const { return sample_between(start_, last_, workers_); }

  /// Whether the backlog has halved since the ceiling was set.
  [[nodiscard]] bool catching_up() const { return 2 * last_.waiting < start_.waiting; }

  [[nodiscard]] std::uint64_t completions_until_reading() const;
  [[nodiscard]] std::optional<std::chrono::nanoseconds> time_until_end() const;

 private:
  [[nodiscard]] bool settled() const;
  [[nodiscard]] bool counted_enough(const Reading& window) const;
  void plan_reading();

  std::size_t workers_;
  std::chrono::nanoseconds end_;
  Reading start_;
  Reading last_;
  std::optional<Reading> window_;  // Where counting began.
  std::uint64_t due_ = 0;          // The number of completions at which the next reading is due.
};

}  // namespace leat::detail
