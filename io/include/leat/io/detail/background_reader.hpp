#pragma once

#include <memory>

#include <leat/runtime/task.hpp>

namespace leat::detail {

/// Runs the task that reads a client's connection, whether or not any caller waits. That task is in
/// no scope: it ends with its owner, or with its loop, or to start again on another loop.
class BackgroundReader {
 public:
  BackgroundReader() = default;
  BackgroundReader(const BackgroundReader&) = delete;
  BackgroundReader& operator=(const BackgroundReader&) = delete;
  ~BackgroundReader() = default;

  /// True if the task runs on this loop, and has not been told to stop.
  [[nodiscard]] bool runs_here() const noexcept;
  /// True if the task has ended, or there never was one.
  [[nodiscard]] bool has_ended() const noexcept;

  /// Runs `task` from the end of this turn of the loop, and keeps `connection` alive meanwhile. The
  /// task must not throw, and any earlier one must have ended.
  void start(Task<> task, std::shared_ptr<void> connection);

  /// Cancels the task, on whichever loop it is, and waits for its end.
  /// Cancellation: stops the wait.
  Task<> stop();

  /// The same for a destructor. On the task's own loop, it runs the task to its end now. From
  /// elsewhere it blocks the thread if `must_wait`, and otherwise leaves the rest to that loop.
  /// False if the task may still be running on another thread.
  bool stop_now(bool must_wait) noexcept;

 private:
  class Run;

  std::shared_ptr<Run> run_;
};

}  // namespace leat::detail
