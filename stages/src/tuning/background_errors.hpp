#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "tuning/goodput.hpp"
#include "tuning/limits.hpp"

namespace leat::detail {

/// Learns what share of requests fails whatever the load, so that those are not taken for refusals.
///
/// It goes by *safe* starts: those that come with fewer requests in flight than are succeeding, and
/// after a longer gap than there is between successes. No limit of the backend's can refuse one of
/// those. An uneven load has many of them. Under a backlog, a test slows the stage to make some.
///
/// That fails where other stages or processes keep the backend full, since it then refuses safe
/// starts too. So it also counts *replacements*: starts that come right after a success, and take
/// the place that it has left. If those fail less often than safe starts, the others are the cause.
class BackgroundErrors {
 public:
  void start(const Sample& start, const Goodput& goodput);
  /// Returns whether its start was safe. `steady` says that the backend has not just changed, which
  /// would make a start look safe that was not.
  bool end(const Sample& end, bool steady, const Goodput& goodput) noexcept;

  /// True if the background can account for this failure. One that came in a trial of a higher
  /// limit is excused only by a backend that is known to fail at any load.
  bool excuse(const Sample& failure, bool in_trial) noexcept;
  [[nodiscard]] bool is_known_to_exist() const noexcept;
  /// How many in a row it could account for, at most.
  [[nodiscard]] double most_excuses(const Goodput& goodput) const noexcept;
  /// The share, on the high side.
  [[nodiscard]] double share() const noexcept;

  /// Whether so many failures have been excused that it is worth making sure of the share.
  [[nodiscard]] bool is_test_due(const Goodput& goodput) const noexcept;
  void begin_test(const Goodput& goodput, double in_flight) noexcept;
  void end_test() noexcept { test_starts_left_ = 0; }
  [[nodiscard]] bool testing() const noexcept { return test_starts_left_ > 0; }
  [[nodiscard]] Limits limits() const noexcept { return testing() ? test_limits_ : Limits{}; }

 private:
  struct Tally {
    void add(bool failed, double memory) noexcept;
    /// The share that failed, on the high side and on the low.
    [[nodiscard]] double share() const noexcept;
    [[nodiscard]] double least_share() const noexcept;
    double failures = 0;
    double count = 0;
  };

  struct Start {
    bool is_safe = false;
    bool is_replacement = false;
  };

  [[nodiscard]] bool do_others_cause_refusals() const noexcept;
  /// The starts whose failures are least likely to be refusals.
  [[nodiscard]] const Tally& surest() const noexcept;
  [[nodiscard]] double test_length(const Goodput& goodput) const noexcept;

  /// The safe starts and replacements that still run, by their time and their number in flight.
  std::map<std::pair<TimePoint, std::uint32_t>, Start> watched_;
  /// When the last success ended, until a start has followed it.
  std::optional<TimePoint> vacated_;
  TimePoint last_start_;
  /// For how many more starts it looks out for those. That is done only after failures.
  double attention_ = 0;
  Tally safe_;
  Tally replacements_;
  Tally all_;
  /// Enough for a first stray error or three.
  double excuses_ = 3;

  Limits test_limits_;
  double test_starts_left_ = 0;
  TimePoint test_ends_;
  double failures_since_test_ = 0;
  double test_spacing_ = 0;
};

}  // namespace leat::detail
