#pragma once

#include <leat/runtime/detail/job.hpp>

namespace leat::detail {

class Group;
class Home;
struct TaskContext;

/// What a fiber usually has in common with its siblings. They all point to the one in their group,
/// which makes each of them smaller and quicker to set up.
struct FiberEnvironment {
  /// The group that the fiber works for. Null at the root of a task tree.
  Group* group;
  /// Its task-local values and its owner. Null if it has neither.
  const TaskContext* context;
  Home* home;
};

inline constexpr FiberEnvironment no_environment{};

/// Where a fiber runs: a loop, or a plain thread that is blocked in an operation.
class Home {
 public:
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;

  /// Safe from any thread. What the caller did before is visible to the job.
  virtual void post(Job& job) noexcept = 0;
  /// The same for each of `jobs`, in order. There is at least one.
  virtual void post_all(JobQueue jobs) noexcept {
    while (Job* job = jobs.pop()) post(*job);
  }

  /// For the fibers here that belong to no group.
  [[nodiscard]] const FiberEnvironment& root_environment() const noexcept { return root_; }

 protected:
  Home() = default;
  ~Home() = default;

 private:
  FiberEnvironment root_{nullptr, nullptr, this};
};

}  // namespace leat::detail
