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

/// The first argument of a stage. Its constructor fails with `Errc::misuse` if these contradict
/// each other or the handler.
struct StageOptions {
  /// Names the stage in errors, logs and reports. An empty name becomes "unnamed".
  std::string name{};
  /// How many items may wait, which must be at least 1. A `batched` stage has room for at least one
  /// batch.
  std::size_t capacity = 1024;
  /// The fewest workers. If it equals `max_workers` the count is fixed, and 1 and 1 handles one
  /// item at a time, first in, first out.
  std::size_t min_workers = 1;
  /// The most workers, which must be at least 1 and at least `min_workers`. The default keeps a
  /// descriptor for each worker under the usual limit of 1,024.
  std::size_t max_workers = 512;
  /// How the count moves between those two.
  Tuning tuning = Tuning::guarded;

  /// Where the workers run. Anywhere but on `loop`, handlers and `on_error` run at the same time on
  /// several threads. Under `simulate`, all run on the one loop.
  /// - `loop`: as coroutines on the supervisor's loop.
  /// - `all_loops`: as coroutines on every loop, at least one on each. The injector's loop is woken
  ///   first, unless an item takes 15 µs or more.
  /// - `threads`: on threads of their own. Those have no loop, so the handler must be a plain
  ///   function.
  RunsOn runs_on = RunsOn::loop;

  /// Handlers run at the same time, and their outputs leave in the order of their inputs. At most
  /// `max_workers` items, or batches, are begun and not yet passed on. The result of a `call` does
  /// not wait for its turn.
  ///
  /// A stage with no outputs, or whose handler is a generator, handles one item at a time instead.
  bool ordered = false;

  /// Drops items that have waited longer than this, once the wait of the oldest item has stayed
  /// over it for 100 ms. So a burst that drains by itself loses nothing. Injected items go to
  /// `on_drop`, and calls fail with `Errc::overloaded`. Neither throws or allocates for an item.
  ///
  /// It must be longer than a batch's `linger`. The default is never.
  Duration shed_after = Duration::max();

  /// Bounds the weight of the items that wait, are being handled, or wait to leave.
  /// `Stage::weigh_by` says what an item weighs. The default is 256 MiB.
  ///
  /// Only admission waits for bytes, in order of arrival: an item enters if it fits, or if the
  /// stage is empty. Outputs and retries count, but never wait.
  std::size_t max_bytes = std::size_t{256} << 20U;

  /// Cancels one attempt of the handler, which then fails with `Errc::timed_out`. Time that the
  /// handler waits for room in a stage, in `inject` or in `call`, does not count.
  ///
  /// The handler must be a coroutine, since nothing can interrupt a plain function. The default is
  /// never.
  Duration timeout = Duration::max();

  /// With `attempts` over 1, an item whose handler fails is tried again after a pause. Only its
  /// last failure reaches `on_error` or the caller. The default is one attempt. While it waits, the
  /// item:
  /// - holds no worker, but counts against `capacity` and `max_bytes`, and the drain waits for it;
  /// - keeps its place in its key, in `ordered`, and under one worker;
  /// - is not shed, and goes to `on_drop` if everything is stopped.
  ///
  /// A handler that takes its item by value is given a copy, so one whose item cannot be copied
  /// must take a reference. A generator is not run again once it has yielded.
  ///
  /// A batch that fails is split in halves, first half first, until a bad item fails alone.
  /// Splitting uses no attempt and no pause. A timeout or `Overloaded` retries the batch whole. So
  /// a batch's handler must be all-or-nothing or idempotent.
  RetryOptions retry{};
};

/// The first argument of `batched`.
struct BatchOptions {
  /// The most items in a batch, which must be at least 1.
  std::size_t size = 64;
  /// How long a batch that is not full waits for more. By default it takes what is there.
  Duration linger{0};
  /// The most that its items may weigh, as `Stage::weigh_by` counts it. An item that is heavier
  /// goes alone. The default is no bound.
  std::size_t bytes = SIZE_MAX;
};

/// The optional first argument of a `Supervisor`, and second of `pipeline`.
struct SupervisorOptions {
  /// The time between the scans that retire idle workers, which must be longer than zero. Growth
  /// does not wait for a scan.
  Duration scan_interval = std::chrono::seconds(5);
  /// Workers are retired once more scans than this have passed without a clog.
  std::size_t quiet_scans = 5;
  /// Shows a live line for each stage on standard error, if that is a terminal. The lines are
  /// redrawn in place, so they may cover other output to the same terminal.
  bool progress = false;
  /// How many items the first stage will get, which adds a bar and the time left. 0 is unknown.
  /// A `pipeline` over a range that has a size fills it in.
  std::uint64_t total = 0;
};

}  // namespace leat
