#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Keeps a stage from starting handlers while its backend has said "not now". If that named a
/// delay, nothing starts until it is over. If it goes on refusing, one item at a time probes it, at
/// pauses that double. The stage's lock guards it.
class HoldOff {
 public:
  static constexpr Duration longest_pause = std::chrono::seconds(10);

  /// Whether nothing has been refused lately, so that the end of a handler is no news.
  [[nodiscard]] bool is_quiet() const noexcept { return refusals_ == 0 && !until_; }
  [[nodiscard]] bool holds() const noexcept { return allowed() < SIZE_MAX; }
  /// How many handlers may start now.
  [[nodiscard]] std::size_t allowed() const noexcept {
    if (until_ || next_probe_) return 0;
    return is_probing() ? 1 : SIZE_MAX;
  }

  void wait_until(TimePoint time) noexcept { until_ = std::max(time, until_.value_or(time)); }

  /// A probe that hangs, or that waits for a later item, holds up the next one only for a time.
  void begin_probe(bool is_retry, TimePoint time) noexcept {
    next_probe_ = time + longest_pause;
    probed_with_retry_ = is_retry;
  }
  /// Retries and new items take turns as probes, since the backend may refuse only the former.
  [[nodiscard]] bool wants_new_item() const noexcept { return is_probing() && probed_with_retry_; }

  /// A handler was refused.
  void note_refusal(bool was_probe, bool was_given_delay, TimePoint time) noexcept {
    const bool begins = ++refusals_ == refusals_in_an_outage;
    if (!begins && !(was_probe && is_probing())) return;
    const Duration longest = was_given_delay ? longest_pause_beside_a_delay : longest_pause;
    pause_ = begins ? first_pause : std::min(2 * pause_, longest);
    next_probe_ = time + pause_;
  }

  /// A handler ended without being refused.
  void note_answer() noexcept {
    refusals_ = 0;
    next_probe_.reset();
  }

  /// A probe ended, and has not shown whether the backend is back.
  void repeat_probe() noexcept { next_probe_.reset(); }

  /// Ends the waits that are over at `time`, and returns when the next one is.
  TimePoint release(TimePoint time) noexcept {
    if (until_ && *until_ <= time) until_.reset();
    if (next_probe_ && *next_probe_ <= time) next_probe_.reset();
    return std::min(until_.value_or(TimePoint::max()), next_probe_.value_or(TimePoint::max()));
  }

 private:
  /// Fewer in a row are what a stage meets at a backend's limit, which is the tuner's business.
  static constexpr std::size_t refusals_in_an_outage = 3;
  /// Short enough that a false alarm costs little.
  static constexpr Duration first_pause = std::chrono::milliseconds(50);
  /// A backend that names a delay is taken at its word, as far as that keeps the probes few.
  static constexpr Duration longest_pause_beside_a_delay = std::chrono::milliseconds(200);

  [[nodiscard]] bool is_probing() const noexcept { return refusals_ >= refusals_in_an_outage; }

  std::optional<TimePoint> until_;
  std::size_t refusals_ = 0;
  Duration pause_{};
  std::optional<TimePoint> next_probe_;
  bool probed_with_retry_ = false;
};

}  // namespace leat::detail
