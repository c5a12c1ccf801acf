#pragma once

// Runs `blocking` functions in a simulation, one at a time and in a repeatable order.
//
// A function runs on the loop, as a job. If it waits in a `blocking_` call, the simulation goes on
// inside that call. A second function cannot use the same stack then, since the first could not go
// on before the second had returned. It gets a thread, which takes turns with the loop's.

#include <functional>
#include <utility>

#include "blocking/thread_executor.hpp"

namespace leat::detail {

class SimulatedThreads final : public ThreadExecutor {
 public:
  /// `step` takes the simulation one step further.
  explicit SimulatedThreads(std::function<void()> step) noexcept : step_(std::move(step)) {}

  void submit(ThreadWork& work, ThreadWork::Where where) override;
  bool withdraw(ThreadWork& work) noexcept override;

 private:
  class Call;

  std::function<void()> step_;
  bool stack_in_use_ = false;
};

}  // namespace leat::detail
