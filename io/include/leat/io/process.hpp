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

  /// The pipe to the child's standard input. Closing it gives the child a clean end. Fails with
  /// `Errc::misuse` unless the command has `input(Stdio::pipe)`.
  ///
  /// If the input ends as a part, the child is stopped before it can see that end, and `run` fails
  /// with `Errc::truncated`. That is so after a write that stopped part of the way, when a `Writer`
  /// leaves bytes unsent, and when a failure destroys the pipe.
  PipeStream& input() [[clang::lifetimebound]];
  /// The pipe from the child's standard output. Fails with `Errc::misuse` if that goes elsewhere.
  ///
  /// Once you have called this, keep reading, or the child stops when the pipe is full. Until then
  /// its output cannot hold up a `wait`, a write or `errors`: what does not fit the pipe is kept in
  /// memory. If that has grown past `Command::max_capture`, it is dropped, and this fails with
  /// `Errc::too_large`.
  PipeStream& output() [[clang::lifetimebound]];
  /// The same for its standard error, if the command has `errors(Stdio::pipe)`.
  PipeStream& errors() [[clang::lifetimebound]];

  /// The child's process id. No other process gets it while the body runs, even if the child has
  /// ended.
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
