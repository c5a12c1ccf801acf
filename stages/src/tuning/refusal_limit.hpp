#pragma once

#include <optional>

#include "tuning/former_rate.hpp"
#include "tuning/rate_limit.hpp"
#include "tuning/worker_limit.hpp"

namespace leat::detail {

/// Keeps a stage just under the point at which its backend refuses requests, by a limit either on
/// its workers or on its rate. It finds out which, from the number in flight at each refusal: a
/// backend that counts workers always refuses at one number, and one that counts requests at any.
class RefusalLimit {
 public:
  /// `held_back` says that work is waiting.
  void start(const Sample& start, bool held_back, const FormerRate& former_rate,
             const Goodput& goodput) noexcept;
  void succeed(const Sample& success, const Goodput& goodput) noexcept;
  /// `in_flight` handlers are left. `cost` is how many failures it took to be sure of this one.
  void refuse(const Sample& failure, double in_flight, double cost,
              const Goodput& goodput) noexcept;
  /// For a stage whose work is held back. It is due at the time that it last returned.
  TimePoint update(TimePoint time, const FormerRate& former_rate, const Goodput& goodput) noexcept;

  /// Skips the successes that a raise of the workers waits for.
  void raise_now() noexcept { workers_.raise_now(); }

  [[nodiscard]] Limits limits() const noexcept;
  [[nodiscard]] bool active() const noexcept { return rate_ || workers_.safe() != unlimited; }
  /// Whether it is a limit on the rate that sets the stage's pace.
  [[nodiscard]] bool is_paced() const noexcept { return rate_ && rate_->is_in_use(); }
  /// Whether lower and lower rates are refused all the same.
  [[nodiscard]] bool is_futile() const noexcept { return rate_ && rate_->is_futile(); }
  /// Whether a request went beyond the limit that was known to be safe.
  [[nodiscard]] bool was_trial(const Sample& end) const noexcept {
    return rate_ ? rate_->is_trial() : end.in_flight > workers_.safe();
  }
  /// Whether the last cut has not stopped the refusals.
  [[nodiscard]] bool persists() const noexcept {
    return rate_ ? rate_->persists() : workers_.persists();
  }
  /// When the limit last began to fall by much, which is when the backend changed.
  [[nodiscard]] TimePoint last_fall() const noexcept { return last_fall_; }

 private:
  void refuse_workers(const Sample& failure, double in_flight, const Calm& calm,
                      const Goodput& goodput) noexcept;
  /// How much a refusal speaks against `safe` being a limit on the workers.
  [[nodiscard]] double doubt_of_workers(const Sample& failure, double safe,
                                        const Goodput& goodput) const noexcept;
  void begin_pacing(const Sample& failure, const Calm& calm, const Goodput& goodput) noexcept;
  void refuse_rate(const Sample& failure, const Calm& calm) noexcept;
  void end_pacing(double workers, const Calm& calm, TimePoint time) noexcept;
  void drop_outgrown_workers() noexcept;
  void note_level(double before, double after, TimePoint time) noexcept;

  WorkerLimit workers_;
  /// While there is one, the workers have no limit.
  std::optional<RateLimit> rate_;
  /// The limit on the workers before that, and the rate that they got through.
  Limits unpaced_;

  /// Refusals that speak for the other kind of limit.
  double doubts_ = 0;
  /// Multiplies the doubts that it takes to change to a rate, after such a change was undone.
  double caution_ = 1;
  TimePoint last_doubt_;
  TimePoint last_successful_start_;
  /// When an overload last brought a limit on the workers where there was none.
  TimePoint first_cut_;
  /// The number in flight at the last refusal that was news, and the most that succeeded since.
  double last_refused_ = 0;
  double peak_success_ = 0;
  TimePoint last_refusal_;
  double successes_ = 0;

  TimePoint last_fall_;
  /// The limit before the present burst of refusals, until it has fallen by much. Then 0.
  double before_burst_ = 0;
};

}  // namespace leat::detail
