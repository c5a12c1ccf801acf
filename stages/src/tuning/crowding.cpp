#include "tuning/crowding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leat::detail {
namespace {

/// A backend seems crowded once its latency has been a fifth over the floor for two cohorts, and is
/// restless too: by about 5%, and by more than the noise in the misfit explains.
constexpr double crowded_above = 0.17;
constexpr double inflated_cohorts = 2;
constexpr double restless_above = 0.002;
constexpr double noise_part = 0.1;

/// It stays so for a few cohorts after the latency has come down, which is all that a hiccup costs.
/// Each further episode is remembered for three times as long, up to about 200 cohorts. The count
/// of episodes fades by this part a cohort.
constexpr double first_memory = 4;
constexpr double memory_growth = 3;
constexpr double most_episodes = 3.5;
constexpr double episode_fade = 0.002;

/// A crowd that probes in step finds a knee near its load. So the work has only become slower if
/// the model sees none within twice that for this many cohorts, or the latency is steady for so
/// many. After several episodes it takes longer. In the end any latency is accepted.
constexpr double flat_headroom = 2;
constexpr double flat_cohorts = 16;
constexpr double steady_cohorts = 10;
constexpr double doubt_of_episodes = 0.6;
constexpr double longest_inflation = 300;

/// The floor follows the latency down in a few cohorts, and up in a few hundred. For the first few
/// it follows closely, since the earliest measurements are rough.
constexpr double floor_falls = 0.07;
constexpr double floor_rises = 0.004;
constexpr double first_cohorts = 4;

}  // namespace

void Crowding::observe(const Reading& reading) noexcept {
  const bool restless = reading.misfit > restless_above + noise_part * reading.noise;
  steady_for_ = restless ? 0 : steady_for_ + 1;
  flat_for_ = seems_crowded() && reading.headroom > flat_headroom ? flat_for_ + 1 : 0;
  // A stage that has room to spare is not competing with anybody.
  if ((!reading.pressed && !seems_crowded()) || has_only_become_slower()) {
    log_floor_ = reading.log_base;
    crowded_for_ = 0;
  }
  move_floor(reading.log_base);

  inflated_for_ = reading.log_base - log_floor_ > crowded_above ? inflated_for_ + 1 : 0;
  if (inflated_for_ == 0) in_episode_ = false;
  episodes_ *= 1 - episode_fade;
  crowded_for_ = std::max(crowded_for_ - 1, 0.0);
  if (inflated_for_ < inflated_cohorts || !restless) return;
  crowded_for_ = first_memory * std::pow(memory_growth, episodes_);
  if (!std::exchange(in_episode_, true)) episodes_ = std::min(episodes_ + 1, most_episodes);
}

bool Crowding::has_only_become_slower() const noexcept {
  const double doubt = std::pow(memory_growth, doubt_of_episodes * std::max(episodes_ - 1, 0.0));
  return flat_for_ > doubt * flat_cohorts ||
         std::min(inflated_for_, steady_for_) > doubt * steady_cohorts ||
         inflated_for_ > longest_inflation;
}

void Crowding::move_floor(double log_base) noexcept {
  const double usual_rate = log_base < log_floor_ ? floor_falls : floor_rises;
  const double rate = ++cohorts_ < first_cohorts ? std::min(2 / cohorts_, 1.0) : usual_rate;
  log_floor_ += rate * (log_base - log_floor_);
}

}  // namespace leat::detail
