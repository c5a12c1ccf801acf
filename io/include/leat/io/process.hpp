#pragma once

#include <leat/io/pipe.hpp>
#include <leat/runtime/task.hpp>

namespace leat {

namespace detail {
class RunningCommand;
}

/// The child that `Command::run` lends to its body. It belongs to that task's loop.
class Process {
 public:
  /// For `Command::run`.
  explicit Process(detail::RunningCommand& command) noexcept : command_(command) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() = default;

  /// This side of the child's standard input, output and error. Closing the input tells the child
  /// that it has ended. Each fails with `Errc::misuse` unless that stream is `Stdio::pipe`.
  PipeStream& input() [[clang::lifetimebound]];
  PipeStream& output() [[clang::lifetimebound]];
  PipeStream& errors() [[clang::lifetimebound]];

  /// No other process gets this number while the body runs, even if the child has ended.
  [[nodiscard]] int id() const noexcept;

  /// Sends a signal to the child and its process group. If that ends the child, `run` does not take
  /// it for a failure.
  void signal(int number);

  /// Waits for the child to end, and gives its `CommandResult::status`.
  /// Cancellation: stops the wait, and leaves the child alone.
  Task<int> wait() [[clang::lifetimebound]];

 private:
  detail::RunningCommand& command_;
};

}  // namespace leat
