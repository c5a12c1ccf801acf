#pragma once

#include <leat/runtime/task.hpp>

namespace leat::detail {

/// For its own lifetime, catches those of SIGINT, SIGTERM and SIGHUP that would end the process.
/// The first is kept, and a second ends the process. Only one may exist at a time.
///
/// A `Signals` puts its own handler in place while it listens, and this one back afterwards. So
/// this gets exactly the signals that nobody awaits.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Waits for the first.
  static Task<> wait();

  /// The first that the latest of these caught, or 0.
  static int caught() noexcept;
};

}  // namespace leat::detail
