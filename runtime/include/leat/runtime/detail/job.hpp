#pragma once

#include <cstdint>

namespace leat::detail {

/// Something for a loop to do: a fiber's next step, or a message from another thread.
class Job {
 public:
  /// `start` is `run` for a fiber that its group has not listed yet. For the last three, the loop
  /// calls a fiber's function of that name directly, which saves a virtual call.
  enum class Step : std::uint8_t { run, start, resume, unwind, run_group };

  /// May destroy the job.
  virtual void run() noexcept = 0;

  Job* next;
  Step step;

 protected:
  Job() noexcept : next(nullptr), step(Step::run) {}
  /// Leaves `next` to the first queue.
  explicit Job(Step first) noexcept : step(first) {}
  ~Job() = default;
};

/// First in, first out. A job is in at most one queue at a time.
class JobQueue {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  /// Null when the queue is empty. `Job::next` leads to the others.
  [[nodiscard]] Job* front() const noexcept { return first_; }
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

}  // namespace leat::detail
