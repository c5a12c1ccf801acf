#pragma once

namespace leat::detail {

/// Notices when a backend's latency has risen by more than the stage's own load explains, as it
/// does when other stages or processes press on the same backend.
class Crowding {
 public:
  struct Reading {
    /// The logarithm of the latency under a light load, and the variance of its unexplained
    /// changes.
    double log_base;
    double misfit;
    /// The variance that a measurement has by chance.
    double noise;
    /// The model's best number of workers, over the present one.
    double headroom;
    bool pressed;
  };

  /// For each measured cohort.
  void observe(const Reading& reading) noexcept;

  [[nodiscard]] bool seems_crowded() const noexcept { return crowded_for_ > 0; }
  /// The latency under a light load, as it is when the stage has the backend alone.
  [[nodiscard]] double log_floor() const noexcept { return log_floor_; }

 private:
  double log_floor_ = 0;
  double cohorts_ = 0;
  /// In cohorts: for how long the latency has been high, for how long probes have shown no knee,
  /// and for how much longer the backend counts as crowded.
  double inflated_for_ = 0;
  double flat_for_ = 0;
  double crowded_for_ = 0;
  /// How often it has become crowded lately.
  double episodes_ = 0;
  bool in_episode_ = false;
  double steady_for_ = 0;
};

}  // namespace leat::detail
