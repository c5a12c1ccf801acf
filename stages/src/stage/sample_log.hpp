#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tuning/sample.hpp"

namespace leat::detail {

/// The starts and ends of a stage's handlers, kept until the supervisor reads them. It allocates
/// only then, and leaves out what it has no room for. The stage's lock guards it.
class SampleLog {
 public:
  /// For a handler that was chosen without regard to whether it would wait.
  void count_handler(bool waited) noexcept {
    waiting_share_ += ((waited ? 1 : 0) - waiting_share_) / waiting_memory;
  }
  /// Takes one sample in `stride` while most handlers wait, and otherwise every one. Those that do
  /// not wait, such as hits in a cache, use up a stride too, which would inflate a sample's weight.
  void set_stride(std::size_t stride) noexcept {
    const bool may_skip = stride > 1 && waiting_share_ >= mostly_waiting;
    stride_ = may_skip ? static_cast<std::uint32_t>(stride) : 1;
  }
  void set_wanted(std::size_t count) noexcept { wanted_ = count; }

  [[nodiscard]] bool enabled() const noexcept { return wanted_ > 0; }
  [[nodiscard]] bool ready() const noexcept {
    return enabled() &&
           (samples_.size() >= std::min(wanted_, samples_.capacity() / 2) || failures_ > 0) &&
           !samples_.empty();
  }
  [[nodiscard]] bool has_had_any() const noexcept { return has_had_any_; }
  /// The failures that the supervisor has yet to answer with a decision.
  [[nodiscard]] std::size_t failures() const noexcept { return failures_; }

  /// How many more handlers may start with no sample, and that `count` have.
  [[nodiscard]] std::size_t skippable() const noexcept { return skippable_; }
  void skip(std::size_t count) noexcept { skippable_ -= std::min(skippable_, count); }

  /// Counts a start and returns true, if that is no sample.
  bool skip_one() noexcept {
    if (enabled() && skippable_ == 0) return false;
    skip(1);
    return true;
  }

  /// Gives the sample to pass to `end`, if this start is one.
  std::optional<Sample> start(std::size_t in_flight) noexcept {
    // Every start that is logged keeps a place for its end.
    if (skip_one() || samples_.size() + open_ + 2 > samples_.capacity()) return std::nullopt;
    skippable_ = stride_ - 1;
    ++open_;
    has_had_any_ = true;
    const TimePoint time = now();
    return samples_.emplace_back(Sample{.time = time,
                                        .start = time,
                                        .in_flight = static_cast<std::uint32_t>(in_flight),
                                        .weight = stride_});
  }

  /// `blocked` is the part of its time for which the handler waited for room in a stage.
  void end(Sample sample, Sample::Kind outcome, TimePoint time, Duration blocked) noexcept {
    sample.kind = outcome;
    sample.time = time;
    sample.took = time - sample.start - blocked;
    samples_.push_back(sample);
    --open_;
    if (outcome == Sample::Kind::failed) ++failures_;
  }

  /// Gives up the samples for `empty`, which needs room for more than one for each worker.
  void exchange(std::vector<Sample>& empty) noexcept {
    samples_.swap(empty);
    failures_read_ = failures_;
  }
  void answer_failures() noexcept { failures_ -= std::exchange(failures_read_, 0); }

 private:
  /// At this share, a sample's weight is too high by a third at the most.
  static constexpr double mostly_waiting = 0.75;
  /// Enough handlers that a stray few do not change the stride.
  static constexpr double waiting_memory = 16;

  std::vector<Sample> samples_;
  std::size_t open_ = 0;
  std::size_t wanted_ = 0;
  std::size_t failures_ = 0;
  std::size_t failures_read_ = 0;
  std::size_t skippable_ = 0;
  double waiting_share_ = 0;
  std::uint32_t stride_ = 1;
  bool has_had_any_ = false;
};

}  // namespace leat::detail
