#include "stage/processor_use.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <utility>

namespace leat::detail {
namespace {

/// A measurement takes four system calls, which this makes a small part of a thread's time.
constexpr Duration time_between_measurements = std::chrono::milliseconds(1);
/// Enough to notice a handler that waits on one item in ten.
constexpr int runs_in_a_report = 24;

struct ThreadUse {
  TimePoint time;
  Duration computed;
  /// How often it has given up the processor by itself.
  long waits;
};

ThreadUse thread_use() noexcept {
  timespec computed{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &computed);
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {now(), std::chrono::seconds(computed.tv_sec) + Duration(computed.tv_nsec),
          usage.ru_nvcsw};
}

}  // namespace

std::optional<double> ProcessorUse::run(Worker& worker) {
  // Even reading the clock is too dear for each quick item, and those have few stamps.
  if (worker.inputs.stamps.empty() || now() < next_measurement_) {
    worker.handle();
    return std::nullopt;
  }
  const ThreadUse before = thread_use();
  worker.handle();
  const ThreadUse after = thread_use();
  // The first report must come soon, since quick items let the ceiling climb fast.
  if (has_reported_) next_measurement_ = after.time + time_between_measurements;

  const Duration computed = std::max(after.computed - before.computed, Duration(1));
  computed_ += computed;
  // Time that it spent waiting for a processor is no reason to have more threads.
  if (after.waits > before.waits) waited_ += std::max(after.time - before.time - computed, {});
  if (++measured_ < runs_in_a_report) return std::nullopt;
  measured_ = 0;
  has_reported_ = true;
  const auto computing = static_cast<double>(std::exchange(computed_, {}).count());
  return computing / (computing + static_cast<double>(std::exchange(waited_, {}).count()));
}

}  // namespace leat::detail
