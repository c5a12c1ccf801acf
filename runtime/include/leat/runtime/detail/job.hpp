#pragma once

#include <cstdint>

namespace leat::detail {

/// Something for a loop to do: a fiber's next step, or a message from another thread.
class Job {
 public:
  /// The loop calls a fiber's functions of these names directly, which saves a virtual call.
  enum class Step : std::uint8_t { run, resume, unwind, run_group };

  /// May destroy the job.
  virtual void run() noexcept = 0;

  Job* next = nullptr;
  Step step = Step::run;

 protected:
  ~Job() = default;
};

/// First in, first out. A job is in at most one queue at a time.
class JobQueue {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  /// The job that was pushed last. It may be gone, so this is only for comparing.
  [[nodiscard]] const Job* latest() const noexcept { return last_; }

  void push(Job& job) noexcept {
    job.next = nullptr;
    if (first_ == nullptr) {
      first_ = &job;
    } else {
      last_->next = &job;
      // Keeps this a branch. As one store to either place, it holds up the next `pop`.
      asm volatile("");
    }
    last_ = &job;
  }

  /// Null when the queue is empty.
  Job* pop() noexcept {
    Job* job = first_;
    if (job != nullptr) first_ = job->next;
    return job;
  }

 private:
  Job* first_ = nullptr;
  Job* last_ = nullptr;
};

/// Where a fiber runs: a loop, or a plain thread that is blocked in an operation.
class Home {
 public:
  /// Safe from any thread. What the caller did before is visible to the job.
  virtual void post(Job& job) noexcept = 0;

 protected:
  ~Home() = default;
};

}  // namespace leat::detail
