#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace leat::detail {

/// A stage's counters at one instant, or their sums over the stages that share a ceiling.
struct Reading {
  std::chrono::nanoseconds time{};  ///< Since the clock's own epoch, the same for every stage.
  double busy_seconds = 0;          ///< The integral of `busy` over time.
  std::uint64_t successes = 0;      ///< Cumulative.
  std::uint64_t failures = 0;       ///< Cumulative.
  std::size_t busy = 0;             ///< Workers inside a handler now.
  std::size_t waiting = 0;          ///< Items without a worker now.
};

[[nodiscard]] inline std::uint64_t completions(const Reading& reading) {
  return reading.successes + reading.failures;
}

/// What a stage did over some time under one ceiling.
struct Sample {
  std::size_t workers = 0;  ///< The ceiling.
  double seconds = 0;
  double busy_seconds = 0;
  double successes = 0;
  double failures = 0;
  double age = 0;  ///< How many rounds (one completion a worker) the ceiling had held by the end.
};

[[nodiscard]] Sample sample_between(const Reading& from, const Reading& to, std::size_t workers);

/// Adds a later sample of the same ceiling to `total`.
void accumulate(Sample& total, const Sample& later);

/// Successes a second, had every worker been busy throughout.
[[nodiscard]] double success_rate(const Sample& sample);

/// The share of completions that were successes. Never zero.
[[nodiscard]] double success_share(const Sample& sample);

/// The mean time in the handler, in seconds, by Little's law.
[[nodiscard]] double mean_latency(const Sample& sample);

/// Whether the workers were busy enough for the ceiling to have been the limit.
[[nodiscard]] bool pressed(const Sample& sample);

}  // namespace leat::detail
