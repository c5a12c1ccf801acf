#pragma once

#include <cstddef>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat {

/// Sampled times. Every item is a sample, up to about 40,000 a second. Quicker items share a
/// sample, up to about 250 of them.
struct Latency {
  /// The median of the last 5 to 10 seconds in which there were samples, to within about 3%.
  Duration p50{0};
  /// The 99th percentile, likewise.
  Duration p99{0};
  /// How many samples there have been since the start.
  std::uint64_t samples = 0;
  /// The sum of those samples.
  double total_seconds = 0;
};

/// What keeps a stage from taking or starting more, other than its workers and its capacity.
enum class HeldBack {
  no,           ///< Nothing does.
  by_bytes,     ///< An injector waits because of `max_bytes`.
  by_rate,      ///< Work waits, and the tuner rations the starts of handlers.
  by_overload,  ///< It holds off, since its backend has said that it is overloaded.
};

/// A stage at one instant. fmt prints it. At rest, `accepted == done + failed + dropped`, however
/// the stage has ended.
struct StageStats {
  std::size_t queued = 0;   ///< Items that wait for a worker.
  std::size_t workers = 0;  ///< Workers, idle ones included.
  std::size_t busy = 0;     ///< Workers in a handler, not counting the blocked.
  std::size_t blocked = 0;  ///< Workers that wait for room in a stage.
  std::size_t ceiling = 0;  ///< How many may hold items at once: its share, if that is shared.

  std::uint64_t accepted = 0;  ///< Items that entered the queue.
  std::uint64_t done = 0;      ///< Handled, with any output passed on.
  std::uint64_t failed = 0;    ///< The handler threw.
  std::uint64_t dropped = 0;   ///< Shed, withdrawn, or cut short when the stage stopped.
  std::uint64_t refused = 0;   ///< Times that `try_inject` found the queue full.

  double rate = 0;         ///< Items done a second, lately.
  double utilization = 0;  ///< How much of what it could do now it does, from 0 to 1.
  Latency wait{};          ///< In the queue.
  Latency service{};       ///< In the handler: for a whole batch, if it takes batches.

  std::size_t bytes = 0;      ///< The weight of what waits, is being handled, or waits to leave.
  std::size_t retrying = 0;   ///< Those of the queued items that wait to be tried again.
  std::uint64_t retries = 0;  ///< Times that an item was given to the handler again.

  HeldBack held_back = HeldBack::no;  ///< What holds the stage back now.
};

}  // namespace leat
