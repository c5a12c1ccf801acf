#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/runtime/detail/this_thread.hpp>

#include "metrics/histogram.hpp"

namespace leat::detail {

/// Measures a stage's latencies and rate. Reading the clock costs more than a quick handler does,
/// so it asks for one sample in each stride of items.
class Meter {
 public:
  /// Bounds how long it takes to notice that quick items have become slow. It is what an injector
  /// brings in a turn, so that no item of those is left over to wake a second worker for.
  static constexpr std::size_t longest_stride = full_budget + 1;

  /// How many items the stage handles in about 25 µs, and at least one. It is also how many a
  /// worker takes at once for a quick handler.
  [[nodiscard]] std::size_t stride() const noexcept { return stride_; }
  /// What an item took in the last sample.
  [[nodiscard]] Duration last_cost() const noexcept { return last_cost_; }
  /// The mean of that over the last few dozen samples. It is zero before the first.
  [[nodiscard]] Duration mean_cost() const noexcept { return mean_cost_; }
  /// False before the first sample.
  [[nodiscard]] bool is_quicker_than(Duration time) const noexcept {
    return mean_cost_ > Duration::zero() && mean_cost_ < time;
  }

  void start(TimePoint time) noexcept;
  /// The rate stays as it was at `time`.
  void stop(TimePoint time) noexcept { stopped_ = time; }

  void add_wait(Duration waited) noexcept { wait_.add(waited, stride_); }
  /// A handler spent `took` on `items` items, one by one or as one batch. `concurrent` is how many
  /// handlers were running, itself included.
  void add_service(Duration took, std::size_t items, bool as_batch,
                   std::size_t concurrent) noexcept;
  /// A handler was cancelled, so the work takes at least this long.
  void add_unfinished(Duration took) noexcept;
  /// Lets old samples age. `done` is the stage's count.
  void note_progress(TimePoint time, std::uint64_t done) noexcept;

  /// Fills in the rate, the latencies, and the utilization of `width` workers.
  void describe(StageStats& stats, std::size_t width) noexcept;

 private:
  struct Mark {
    TimePoint time;
    std::uint64_t done = 0;
  };

  struct Work {
    double seconds = 0;
    double items = 0;
  };

  std::size_t stride_ = 1;
  Duration last_cost_{0};
  Duration mean_cost_{0};
  Histogram wait_;
  Histogram service_;
  Work older_work_;
  Work newer_work_;
  TimePoint last_forgetting_;
  Mark older_mark_;
  Mark newer_mark_;
  bool started_ = false;
  std::optional<TimePoint> stopped_;
};

}  // namespace leat::detail
