#include "tuning/crowding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leat::detail {
namespace {

/// A backend seems crowded once its latency has been a quarter over the floor for two cohorts.
constexpr double crowded_above = 0.22;
constexpr double inflated_cohorts = 2;
/// And only if it is restless too, by 7% and more than noise explains. Work that has simply become
/// slower settles at its new level, which after a few steady cohorts is the new floor.
constexpr double restless_above = 0.005;
constexpr double noise_part = 0.1;
constexpr double steady_cohorts = 10;
/// It stays so for a few cohorts after the latency has come down, which is all that a hiccup costs.
/// A crowd comes back again and again, and each time it is remembered for three times as long, up
/// to about 200 cohorts. The count of those episodes fades by this part a cohort.
constexpr double first_memory = 4;
constexpr double memory_growth = 3;
constexpr double most_episodes = 3.5;
constexpr double episode_fade = 0.002;

/// A crowd that probes in step finds a knee near its load. If for this many cohorts the model sees
/// none within three times that, the work has simply become slower.
constexpr double flat_headroom = 3;
constexpr double flat_cohorts = 24;
/// The same goes if the latency has not come down after this many.
constexpr double longest_inflation = 200;

/// The floor follows the latency down in a few cohorts, and up in a few hundred. For the first few
/// it follows closely, since the earliest measurements are rough.
constexpr double floor_falls = 0.07;
constexpr double floor_rises = 0.004;
constexpr double first_cohorts = 8;

}  // namespace

void Crowding::observe(const Reading& reading) noexcept {
  const double log_base = reading.log_base;
  const bool restless = reading.misfit > restless_above + noise_part * reading.noise;
  steady_for_ = restless ? 0 : steady_for_ + 1;
  flat_for_ = seems_crowded() && reading.headroom > flat_headroom ? flat_for_ + 1 : 0;
  // A stage that has room to spare is not competing with anybody.
  const bool at_ease = !reading.pressed && !seems_crowded();
  if (at_ease || flat_for_ > flat_cohorts ||
      (inflated_for_ > steady_cohorts && steady_for_ > steady_cohorts) ||
      inflated_for_ > longest_inflation) {
    log_floor_ = log_base;
    crowded_for_ = 0;
  }
  const double usual_rate = log_base < log_floor_ ? floor_falls : floor_rises;
  const double rate = ++cohorts_ < first_cohorts ? std::min(2 / cohorts_, 1.0) : usual_rate;
  log_floor_ += rate * (log_base - log_floor_);

  inflated_for_ = log_base - log_floor_ > crowded_above ? inflated_for_ + 1 : 0;
  episodes_ *= 1 - episode_fade;
  if (inflated_for_ < inflated_cohorts || !restless) {
    in_episode_ = in_episode_ && inflated_for_ > 0;
    crowded_for_ = std::max(crowded_for_ - 1, 0.0);
    return;
  }
  crowded_for_ = first_memory * std::pow(memory_growth, episodes_);
  if (!std::exchange(in_episode_, true)) episodes_ = std::min(episodes_ + 1, most_episodes);
}

}  // namespace leat::detail
