#pragma once

#include <optional>

#include <leat/stages/detail/worker.hpp>

namespace leat::detail {

/// Finds out how much of its time a handler on a thread computes, and how much it waits. Latency
/// cannot tell: with too many threads most items still run in one piece, and look as quick as ever.
class ProcessorUse {
 public:
  /// Runs the handler, and measures a run now and then. Gives the part that computes, whenever
  /// enough runs have been measured.
  std::optional<double> run(Worker& worker);

 private:
  TimePoint next_measurement_{};
  int measured_ = 0;
  Duration computed_{};
  Duration waited_{};
  bool has_reported_ = false;
};

}  // namespace leat::detail
