#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include <leat/runtime/detail/driver.hpp>
#include <leat/runtime/detail/launch.hpp>

namespace leat::detail {

/// The root of a task tree. Its loop runs until it has ended.
class MainFiber : public Fiber {
 public:
  [[nodiscard]] bool ended() const noexcept { return ended_; }

  /// Queues the fiber on this thread's loop.
  void launch() noexcept;

 protected:
  ~MainFiber() = default;
  void end(Ending /*ending*/) noexcept override { ended_ = true; }

 private:
  bool ended_ = false;
};

template <class B>
class MainTask final : public MainFiber {
 public:
  explicit MainTask(B&& bound) : work_(std::move(bound)) {}

  /// Returns the task's result, or throws its exception.
  typename B::Value result() { return work_.await_resume(); }

 private:
  void run() noexcept override {
    take_turn();
    if (work_.begin()) end(Ending::finished);
  }

  Launch<B> work_;
};

struct ClusterOptions {
  std::size_t loops = 1;
  /// The bound of the blocking pool, and how long one of its threads may idle before it ends.
  std::size_t blocking_threads = 512;
  Duration blocking_idle_time = std::chrono::seconds(10);
  /// How long a task may hold a loop before that is logged. Zero turns the warning off.
  Duration stall_threshold{};
  /// Called on each loop's thread, for one loop after another.
  std::function<std::unique_ptr<Driver>()> make_driver{};
};

/// Runs loop 0 on this thread and the others on threads of their own, until `main` has ended.
void run_cluster(const ClusterOptions& options, MainFiber& main);

}  // namespace leat::detail
