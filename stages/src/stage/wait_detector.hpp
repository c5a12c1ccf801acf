#pragma once

#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/detail/frame_pool.hpp>

namespace leat::detail {

class WorkerRecord;

/// Whether the fiber, or any task under it, waits for something that no task brings about: for time
/// to pass, for I/O or for a thread.
bool waits_for_the_outside(const Fiber& fiber) noexcept;

/// Tells a worker's stage when its handler really waits for something. One that has only been sent
/// to the back of the run queue does not, and more workers would not make it any quicker.
/// It lives as long as the handler runs, on the worker's loop.
class WaitDetector {
 public:
  WaitDetector() = default;
  WaitDetector(const WaitDetector&) = delete;
  WaitDetector& operator=(const WaitDetector&) = delete;

  ~WaitDetector() {
    if (probe_ != nullptr) probe_->owner = nullptr;
  }

  /// The handler, which `fiber` runs, has suspended for the first time.
  void begin(WorkerRecord& worker, Fiber& fiber) noexcept;

 private:
  /// Follows the handler through the run queue, and looks whether it waits. A job cannot be taken
  /// out of that queue, so this one frees itself.
  struct Probe final : Job, Pooled {
    Probe(WaitDetector& detector, WorkerRecord& watched, Fiber& handler) noexcept
        : owner(&detector), worker(watched), fiber(handler) {}
    void run() noexcept override;

    /// Null once the handler has ended.
    WaitDetector* owner;
    WorkerRecord& worker;
    Fiber& fiber;
    int looks = 0;
  };

  Probe* probe_ = nullptr;
};

}  // namespace leat::detail
