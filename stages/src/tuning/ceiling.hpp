#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tuning/sample.hpp"
#include "tuning/search.hpp"

namespace leat::detail {

/// A change of the ceiling.
struct Move {
  std::size_t from = 0;
  std::size_t to = 0;
  std::string_view reason;  ///< A literal, for the log.
};

/// The most workers that a guarded stage may run: a state machine with readings in and moves out.
///
/// A Search sets it from the rate of successes. This class handles the two cases in which there is
/// no such rate: nothing completes, or everything fails.
class Ceiling {
 public:
  /// Starts as near to `start` as it can, and stays within `1 <= lowest <= highest`.
  Ceiling(std::size_t start, std::size_t lowest, std::size_t highest);

  [[nodiscard]] std::size_t value() const { return value_; }

  /// Takes a reading of a stage that is pressed against its ceiling, or has just been. Readings
  /// may come early or late, and may pause for as long as the stage has room.
  std::optional<Move> observe(const Reading& reading);

  /// Takes the reading of a scan. A backlog with no completion since the last scan raises the
  /// ceiling until completions resume.
  std::optional<Move> scan(const Reading& reading);

  /// `observe` is due after this many completions (at least 1) or this time, whichever is first.
  /// Both count from the last call of `observe`, or of a `scan` that moved the ceiling.
  [[nodiscard]] std::uint64_t completions_until_reading() const;
  [[nodiscard]] std::optional<std::chrono::nanoseconds> time_until_reading() const;

 private:
  // Failures with no success among them.
  struct FailureRun {
    Reading last_success{};
    Reading since{};                           // The last success or retreat.
    std::optional<std::size_t> best_before{};  // Set by the first retreat.
    bool outage = false;                       // Even the lowest ceiling failed.
  };

  std::optional<std::string_view> end_stall(const Reading& reading);
  std::optional<std::string_view> watch_failures(const Reading& reading);
  void restart_search(std::size_t best, Bracket::Way way);
  std::optional<Move> move_to(std::size_t to, std::string_view reason);

  std::size_t lowest_;
  std::size_t highest_;
  std::size_t value_;
  Search search_;
  FailureRun failing_;
  Reading progress_;    // The last scan that found completions.
  double latency_ = 0;  // In seconds, over the time leading up to that scan.
  std::optional<std::chrono::nanoseconds> stalled_since_;
};

}  // namespace leat::detail
