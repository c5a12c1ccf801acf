#pragma once

#include <leat/runtime/detail/thread_work.hpp>

namespace leat::detail {

/// What runs `blocking` functions: a pool of threads, or a simulation.
class ThreadExecutor {
 public:
  /// Has the work executed and sent back. Throws if there is no thread for it and none can start.
  virtual void submit(ThreadWork& work, ThreadWork::Where where) = 0;

  /// True if the work will neither run nor be sent back. Otherwise it has been interrupted.
  virtual bool withdraw(ThreadWork& work) noexcept = 0;

 protected:
  ~ThreadExecutor() = default;
};

}  // namespace leat::detail
