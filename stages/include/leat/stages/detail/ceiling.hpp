#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace leat::detail {

/// A stage's counters at one instant, or their sums over the stages that share a ceiling.
struct Reading {
  std::chrono::nanoseconds time{};  ///< On the loop's clock, from that clock's own epoch.
  double busy_seconds = 0;          ///< The integral of `busy` over time.
  std::uint64_t successes = 0;      ///< Cumulative.
  std::uint64_t failures = 0;       ///< Cumulative.
  std::size_t busy = 0;             ///< Workers inside a handler now.
  std::size_t waiting = 0;          ///< Items without a worker now.
};

/// A change of the ceiling.
struct Move {
  std::size_t from = 0;
  std::size_t to = 0;
  std::string_view reason;  ///< A literal, for the log.
};

/// The most workers that a guarded stage may run, found from the measured rate of successes.
class Ceiling {
 public:
  /// Starts at `start`, and stays within `lowest` and `highest`.
  Ceiling(std::size_t start, std::size_t lowest, std::size_t highest);

  [[nodiscard]] std::size_t value() const { return value_; }

  /// Takes a reading of a stage that is pressed against its ceiling, or has just been.
  std::optional<Move> observe(const Reading& reading);

  /// Takes the reading of a scan. A backlog with no completion since the last scan raises the
  /// ceiling until completions resume.
  std::optional<Move> scan(const Reading& reading);

  /// `observe` is due after this many completions (at least 1) or this time, whichever is first.
  [[nodiscard]] std::uint64_t completions_until_reading() const;
  [[nodiscard]] std::optional<std::chrono::nanoseconds> time_until_reading() const;

 private:
  std::optional<Move> move_to(double target, std::string_view reason, const Reading& reading);

  std::size_t lowest_;
  std::size_t highest_;
  std::size_t value_;
  double step_ = 0.69;
  double direction_ = 1;
  std::optional<double> score_;
  std::optional<Reading> window_;
  std::uint64_t completions_ = 0;
  std::uint64_t due_ = 0;
  std::uint64_t completions_at_scan_ = 0;
  std::optional<std::size_t> before_stall_;
};

}  // namespace leat::detail
