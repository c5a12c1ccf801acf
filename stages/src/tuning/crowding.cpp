#include "tuning/crowding.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

/// A backend seems crowded once its latency has been a quarter over the floor for a few cohorts,
/// which is longer than most hiccups last. It stays so long enough for the others to notice too.
constexpr double crowded_above = 0.22;
constexpr double inflated_cohorts = 4;
constexpr double crowd_memory = 40;

/// A crowd that probes in step finds a knee near its load. If for this many cohorts the model sees
/// none within three times that, the work has simply become slower.
constexpr double flat_headroom = 3;
constexpr double flat_cohorts = 16;
/// The same goes if the latency has not come down after this many.
constexpr double longest_inflation = 60;

/// The floor follows the latency down in a few cohorts, and up in a few hundred. For the first few
/// it follows closely, since the earliest measurements are rough.
constexpr double floor_falls = 0.07;
constexpr double floor_rises = 0.004;
constexpr double first_cohorts = 8;

}  // namespace

void Crowding::observe(double log_base, bool pressed, double headroom) noexcept {
  flat_for_ = seems_crowded() && headroom > flat_headroom ? flat_for_ + 1 : 0;
  // A stage that has room to spare is not competing with anybody.
  const bool at_ease = !pressed && !seems_crowded();
  if (at_ease || flat_for_ > flat_cohorts || inflated_for_ > longest_inflation) {
    log_floor_ = log_base;
    crowded_for_ = 0;
  }
  const double usual_rate = log_base < log_floor_ ? floor_falls : floor_rises;
  const double rate = ++cohorts_ < first_cohorts ? std::min(2 / cohorts_, 1.0) : usual_rate;
  log_floor_ += rate * (log_base - log_floor_);

  inflated_for_ = log_base - log_floor_ > crowded_above ? inflated_for_ + 1 : 0;
  crowded_for_ = inflated_for_ >= inflated_cohorts ? crowd_memory : std::max(crowded_for_ - 1, 0.0);
}

}  // namespace leat::detail
