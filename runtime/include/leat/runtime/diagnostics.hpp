#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <leat/runtime/clock.hpp>

namespace leat {

/// The task tree of every loop in the process, as lines of text: what each task waits for, at which
/// line, and where it was spawned. Siblings that are alike share a line. Tasks below level 16, or
/// past 200 lines, go in a flat list, and a loop has about 300 lines at most. Under `simulate` it
/// shows that simulation alone.
///
/// Safe from any thread, but not from a signal handler. It blocks its thread until the other loops
/// have answered, which takes a loop about 0.15 s for a million tasks. One that stands still for
/// half a second is reported with the task that holds it, and the others are still shown.
[[nodiscard]] std::string dump_tasks();

/// What a loop has done since it started. No count ever falls.
struct LoopStats {
  /// Which of the process's runtimes it belongs to: 0, unless several run at once.
  std::size_t runtime = 0;
  /// Its `loop_index()`.
  std::size_t index = 0;
  /// How often it has run a batch of ready tasks, and then looked for more work.
  std::uint64_t turns = 0;
  /// The calls with which it has read, written, accepted and waited. Those that open, set up and
  /// close descriptors are not counted, and neither are a task's own.
  std::uint64_t system_calls = 0;
  /// The time since it started.
  Duration uptime{};
  /// The part of `uptime` in which it was not waiting for work.
  Duration busy{};
  /// Its thread's processor time. Unlike `busy`, this leaves out calls that block, and takes in the
  /// I/O that io_uring does in the same call as the wait.
  Duration cpu{};
};

/// The counters of every loop that runs in the process, by runtime and index. Safe from any thread,
/// and it waits for no loop. Under `simulate`, where nothing takes time, it is empty.
[[nodiscard]] std::vector<LoopStats> loop_stats();

}  // namespace leat
