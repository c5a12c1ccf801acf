#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/retry_options.hpp>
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
  /// Outputs leave in the order of their inputs. At most `max_workers` are held back. A stage
  /// with no outputs, or whose handler is a generator, handles one item at a time instead.
  bool ordered = false;
  /// Once every item has waited longer than this for 100 ms on end, such items are dropped, and
  /// their calls fail with `Errc::overloaded`. The default is never.
  Duration shed_after = Duration::max();
  /// The most that the items may weigh which wait, are being handled, or wait to leave. An item
  /// enters if it fits, or if the stage is empty. See `Stage::weigh_by`.
  std::size_t max_bytes = std::size_t{256} << 20U;
  /// For one attempt of a coroutine handler, not counting its waits for room in stages. The handler
  /// is then cancelled, and the attempt fails with `Errc::timed_out`. The default is never.
  Duration timeout = Duration::max();
  /// An item whose handler fails waits without a worker, keeps its place, and is tried again. A
  /// batch is first split in halves, so its handler must be all-or-nothing or idempotent.
  RetryOptions retry{};
};

/// For `batched`.
struct BatchOptions {
  /// The most items in a batch.
  std::size_t size = 64;
  /// How long a batch that is not full waits for more.
  Duration linger{0};
  /// The most that its items may weigh. One that is heavier goes alone.
  std::size_t bytes = SIZE_MAX;
};

/// How soon a supervisor gives up idle workers. Growth does not wait for a scan.
struct SupervisorOptions {
  /// The time between scans, which must be longer than zero.
  Duration scan_interval = std::chrono::seconds(5);
  /// Workers are retired once more scans than this have passed without a clog.
  std::size_t quiet_scans = 5;
  /// Shows a live line for each stage on standard error, if that is a terminal.
  bool progress = false;
  /// How many items the first stage will get, which adds a bar and the time left. 0 is unknown.
  /// A `pipeline` over a range that has a size fills it in.
  std::uint64_t total = 0;
};

}  // namespace leat
