#pragma once

#include <cstddef>
#include <string>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/runs_on.hpp>

namespace leat {

/// The rule that sets a stage's worker count.
enum class Tuning {
  /// Clog/scan under a ceiling that follows the backend's latency and failures.
  guarded,
  /// Plain clog/scan: add workers on every clog, and retire one a scan once it has been quiet.
  classic,
};

/// A stage's constructor fails with `Errc::misuse` if these contradict each other.
struct StageOptions {
  /// In errors, logs and reports.
  std::string name{};
  /// How many items may wait. A `batched` stage has room for at least one batch.
  std::size_t capacity = 1024;
  /// Equal values fix the count, and 1 and 1 is serial and first in, first out. The default maximum
  /// keeps a descriptor for each worker under the usual limit of 1,024.
  std::size_t min_workers = 1;
  std::size_t max_workers = 512;
  /// How the count moves between those two.
  Tuning tuning = Tuning::guarded;
  /// Anywhere but on `loop`, handlers and `on_error` run at the same time on several threads.
  RunsOn runs_on = RunsOn::loop;
  /// Outputs leave in the order of their inputs. At most `max_workers` are held back.
  bool ordered = false;
  /// Once every item has waited longer than this for 100 ms on end, such items are dropped, and
  /// their calls fail with `Errc::overloaded`. The default is never.
  Duration shed_after = Duration::max();
};

/// For `batched`.
struct BatchOptions {
  /// The most items in a batch.
  std::size_t size = 64;
  /// How long a batch that is not full waits for more.
  Duration linger{0};
};

/// How soon a supervisor gives up idle workers. Growth does not wait for a scan.
struct SupervisorOptions {
  /// The time between scans, which must be longer than zero.
  Duration scan_interval = std::chrono::seconds(5);
  /// Workers are retired once more scans than this have passed without a clog.
  std::size_t quiet_scans = 5;
};

}  // namespace leat
