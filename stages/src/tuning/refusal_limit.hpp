#pragma once

#include <algorithm>
#include <limits>

#include "tuning/goodput.hpp"

namespace leat::detail {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

/// How many handlers may run at once, and how many may start in a second.
struct Limits {
  double workers = unlimited;
  double rate = unlimited;
};

/// Keeps a stage just under the point at which its backend refuses requests.
///
/// A refusal cuts the limit. After a calm stretch the limit is raised by one step, and if that is
/// not refused, by twice as much again and again. It begins as a limit on the workers. If refusals
/// keep coming at numbers of workers that had been safe, the backend is counting requests and not
/// workers, and it becomes a limit on the rate.
class RefusalLimit {
 public:
  /// `held_back` says that work is waiting.
  void succeed(const Sample& success, bool held_back, const Goodput& goodput) noexcept;
  /// `in_flight` handlers are left. `cost` is how many failures it took to be sure of this one.
  void refuse(const Sample& failure, double in_flight, double cost,
              const Goodput& goodput) noexcept;

  /// Skips the calm that a raise waits for.
  void raise_now() noexcept { streak_ = std::max(streak_, calm_); }

  [[nodiscard]] Limits limits() const noexcept;
  [[nodiscard]] bool active() const noexcept { return safe_ != unlimited; }
  /// Whether a request went beyond the limit at the last cut.
  [[nodiscard]] bool was_trial(const Sample& end) const noexcept {
    return paced_ ? raise_ > 0 : end.in_flight > safe_;
  }
  /// Whether requests that started after a cut have been refused too, with no calm since.
  [[nodiscard]] bool persists() const noexcept { return persists_; }
  /// When the limit last began to fall by much, which is when the backend changed.
  [[nodiscard]] TimePoint last_fall() const noexcept { return last_fall_; }

 private:
  void cut_workers(const Sample& failure, double in_flight) noexcept;
  void cut_rate(const Sample& failure, bool begins_burst, const Goodput& goodput) noexcept;
  void weigh_pacing(const Sample& failure, const Goodput& goodput) noexcept;
  void give_up_pacing(double workers, TimePoint time) noexcept;
  void switch_to(bool paced, double limit, TimePoint time) noexcept;
  [[nodiscard]] double rate_until(const Sample& failure) const noexcept;

  bool paced_ = false;
  /// The limit at the last cut, by how much it has been raised since, and the first step of that.
  double safe_ = unlimited;
  double raise_ = 0;
  double step_ = 1;
  /// The successes since the last cut, and how many of them make a calm.
  double streak_ = 0;
  double calm_ = 0;
  double successes_since_cut_ = 0;
  /// The rate of successes before the refusals began, as far as it is still thought possible.
  double former_rate_ = 0;
  bool persists_ = false;
  TimePoint last_cut_;
  TimePoint last_fall_;
  /// The limit before the present burst of refusals, until it has fallen by much. Then 0.
  double before_burst_ = 0;
  /// How many were in flight when the last success started, and the most lately.
  double last_success_ = 1;
  double peak_success_ = 0;

  /// Refusals that speak for the other kind of limit, and how many it takes to change to that.
  double doubts_ = 0;
  double stubbornness_ = 1;
  TimePoint last_doubt_;
  double in_flight_at_last_doubt_ = 0;
  /// The successes since a refusal at `counted_since_`, from which a rate is taken.
  double counted_ = 0;
  TimePoint counted_since_;
  /// From the last switch to a rate: the limit before, what that got through, and the successes
  /// since.
  double workers_before_ = 0;
  double first_rate_ = 0;
  double counted_in_all_ = 0;
};

}  // namespace leat::detail
