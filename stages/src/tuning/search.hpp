#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tuning/bracket.hpp"
#include "tuning/judge.hpp"
#include "tuning/sample.hpp"
#include "tuning/trial.hpp"

namespace leat::detail {

/// Looks for the best ceiling, and follows it when it moves, by running trials of the two ceilings
/// of a Bracket in turn until the Judge prefers one. Nothing older than the current comparison is
/// taken as a baseline, so there is none to drift.
class Search {
 public:
  explicit Search(const Bracket& bracket);

  /// Starts afresh from `bracket`, at the next reading.
  void restart(const Bracket& bracket);

  /// Drops what was being measured, which something else has disturbed.
  void discard();

  void observe(const Reading& reading);

  /// The ceiling to run under now, and why it was chosen.
  [[nodiscard]] std::size_t workers() const { return workers_; }
  [[nodiscard]] std::string_view reason() const { return reason_; }
  [[nodiscard]] std::size_t best() const { return bracket_.best(); }

  [[nodiscard]] std::uint64_t completions_until_reading() const;
  [[nodiscard]] std::optional<std::chrono::nanoseconds> time_until_reading() const;

 private:
  void weigh(const Sample& sample);
  void follow(const Verdict& verdict);
  void begin_next_trial(const Reading& reading);

  Bracket bracket_;
  Judge judge_;
  std::optional<Trial> trial_;
  std::size_t workers_;
  std::string_view reason_;
  Sample typical_;  // The latest sample of the best ceiling.
  int rest_ = 0;    // Trials to spend at the best ceiling before the next challenge.
};

}  // namespace leat::detail
