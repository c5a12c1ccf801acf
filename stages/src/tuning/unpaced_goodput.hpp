#pragma once

#include "tuning/goodput.hpp"

namespace leat::detail {

/// The goodput of the times when nothing limits the rate of starts.
///
/// Each such limit is set from the recent rate of successes. If most items fail at any rate, the
/// limit lowers that, so each limit would be under the last until the stage stood still.
class UnpacedGoodput {
 public:
  void observe(const Sample& sample, bool has_rate_limit) noexcept {
    const bool succeeded = sample.kind == Sample::Kind::succeeded;
    if (has_rate_limit) {
      if (succeeded) paced_successes_ += sample.weight;
      if (sample.kind == Sample::Kind::failed) paced_failures_ += sample.weight;
    } else if (succeeded) {
      unpaced_.add(sample);
    }
  }

  /// Restores `goodput` if most items failed under the limit and successes fell by over half. Its
  /// times go back with its rate, so that the two still agree on how many are in flight.
  void end_pacing(TimePoint time, Goodput& goodput) noexcept {
    unpaced_.skip_to(time);
    const bool was_futile =
        paced_failures_ > paced_successes_ && goodput.rate() < least_kept * unpaced_.rate();
    if (was_futile) goodput = unpaced_;
    paced_successes_ = paced_failures_ = 0;
  }

 private:
  /// The search for a real limit gets more than this part through.
  static constexpr double least_kept = 0.5;

  Goodput unpaced_;
  double paced_successes_ = 0;
  double paced_failures_ = 0;
};

}  // namespace leat::detail
