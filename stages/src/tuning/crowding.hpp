#pragma once

namespace leat::detail {

/// Notices when other stages or processes press on the same backend. Its latency then rises by more
/// than this stage's load explains, does not settle, and does so again and again.
class Crowding {
 public:
  struct Reading {
    /// The logarithm of the latency under a light load.
    double log_base;
    /// The variance of what the model fails to explain, and that of a measurement by chance.
    double misfit;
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
  [[nodiscard]] bool has_only_become_slower() const noexcept;
  void move_floor(double log_base) noexcept;

  double log_floor_ = 0;
  double cohorts_ = 0;
  /// In cohorts: for how long the latency has been high, for how long it has been steady, for how
  /// long probes have shown no knee, and for how much longer the backend counts as crowded.
  double inflated_for_ = 0;
  double steady_for_ = 0;
  double flat_for_ = 0;
  double crowded_for_ = 0;
  /// How often it has become crowded lately, and whether the present time has been counted.
  double episodes_ = 0;
  bool in_episode_ = false;
};

}  // namespace leat::detail
