#pragma once

#include <algorithm>
#include <cstddef>

#include "tuning/judge.hpp"

namespace leat::detail {

/// The two ceilings under comparison: the best so far, and a challenger one step away. The next
/// challenger always lies on the side to which the last verdict pointed.
class Bracket {
 public:
  enum class Way { down, up };

  /// Starts at `best`, with the longest step. Needs `lowest <= best <= highest`.
  Bracket(std::size_t best, Way way, std::size_t lowest, std::size_t highest);

  /// Moves on from a verdict. `error` is the relative error of one trial. Returns how many trials
  /// to spend at the best ceiling before the next challenge.
  int advance(const Verdict& verdict, double error);

  /// Starts again from `best`, because the backend has changed.
  void reopen(std::size_t best);

  [[nodiscard]] std::size_t best() const { return best_; }
  [[nodiscard]] std::size_t challenger() const { return challenger_; }
  [[nodiscard]] std::size_t lower() const { return std::min(best_, challenger_); }
  [[nodiscard]] std::size_t higher() const { return std::max(best_, challenger_); }

  /// Whether the peak seems far away, so that speed matters more than precision.
  [[nodiscard]] bool hurried() const { return hurried_; }

 private:
  [[nodiscard]] bool at_limit() const;
  void pick_challenger();

  std::size_t lowest_;
  std::size_t highest_;
  std::size_t best_;
  std::size_t challenger_ = 0;
  Way way_;
  double step_;     // The logarithm of the ratio between the two ceilings.
  int streak_ = 0;  // Wins in a row: by challengers if positive, by the best if negative.
  double last_loss_ = 0;
  bool hurried_ = true;
};

}  // namespace leat::detail
