#pragma once

#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail {

/// Lets a destructor, which cannot wait, run one fiber and its children as far as they go at once.
/// For its lifetime the loop's other work is set aside, and I/O is done by plain system calls. The
/// driver is not polled, so nothing happens to any other task's requests.
class SynchronousRun {
 public:
  explicit SynchronousRun(Fiber& fiber) noexcept;
  SynchronousRun(const SynchronousRun&) = delete;
  SynchronousRun& operator=(const SynchronousRun&) = delete;
  ~SynchronousRun();

  /// Runs what has become ready since this was made.
  void run_ready() noexcept;

  /// Runs that, then takes the fiber's own requests back from the driver, and then runs what was
  /// ready before. It stops as soon as `done` is true.
  void run(const bool& done) noexcept;

 private:
  Fiber& fiber_;
  ThreadState saved_ = this_thread;
  bool was_synchronous_ = false;
};

}  // namespace leat::detail
