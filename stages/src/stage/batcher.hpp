#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <leat/stages/options.hpp>

namespace leat::detail {

/// Sees a queue's ready items as full batches, and one behind them that is filling.
class Batcher {
 public:
  explicit Batcher(BatchOptions options) noexcept : options_(options) {}

  [[nodiscard]] std::size_t size() const noexcept { return options_.size; }
  [[nodiscard]] std::size_t bytes() const noexcept { return options_.bytes; }

  /// Follows a change to the number of ready items. True if a batch has begun to fill.
  bool track(std::size_t ready) noexcept {
    const bool filling = ready % size() > 0;
    if (std::exchange(full_, ready / size()) < ready / size() || !filling) {
      since_.reset();
      flushed_ = false;
    }
    if (!filling || since_) return false;
    since_ = now();
    return true;
  }

  /// A batch that its bytes filled leaves with fewer items, and the next lingers afresh too.
  void note_taken(std::size_t count) noexcept {
    if (count < size() && bytes() != SIZE_MAX && !flushed_) since_.reset();
  }

  /// Lets the batch that is filling go out, if it will have lingered by `time`. Otherwise returns
  /// when it will have.
  TimePoint flush_if_due(TimePoint time) noexcept {
    if (!since_ || flushed_) return TimePoint::max();
    const TimePoint due = Delay(options_.linger).after(*since_);
    flushed_ = due <= time;
    return flushed_ ? TimePoint::max() : due;
  }

  [[nodiscard]] std::size_t batches_in(std::size_t ready) const noexcept {
    return ready / size() + (flushed_ && ready % size() > 0 ? 1 : 0);
  }

  /// How many more items would neither begin a batch nor fill one.
  [[nodiscard]] std::size_t uneventful_pushes(std::size_t ready) const noexcept {
    return ready % size() == 0 ? 0 : size() - ready % size() - 1;
  }

 private:
  BatchOptions options_;
  std::size_t full_ = 0;
  std::optional<TimePoint> since_;
  bool flushed_ = false;
};

}  // namespace leat::detail
