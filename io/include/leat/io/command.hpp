#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

#include <leat/io/detail/command_spec.hpp>
#include <leat/io/file.hpp>
#include <leat/io/process.hpp>
#include <leat/io/stdio.hpp>
#include <leat/runtime/detail/bound.hpp>

namespace leat {

/// How a child ended, and what it printed.
struct CommandResult {
  /// The exit status or, as in a shell, 128 plus the signal that ended the child.
  int status = 0;
  /// That signal, or 0 if the child exited.
  int signal = 0;
  /// What was captured of its standard output.
  std::string out{};
  /// What was captured of its standard error.
  std::string err{};

  /// What it counts for in a stage's `max_bytes`.
  [[nodiscard]] std::size_t weight() const noexcept {
    return sizeof(*this) + out.size() + err.size();
  }
};

/// Thrown for a status other than 0. Its code is `Errc::command_failed`, and its message has the
/// program, the status and the end of the captured errors.
class CommandFailed : public std::system_error {
 public:
  CommandFailed(const std::string& program, CommandResult result);

  /// How the child ended, and what was captured of its output.
  [[nodiscard]] const CommandResult& result() const noexcept { return *result_; }

 private:
  // Shared, since copying an exception must not throw.
  std::shared_ptr<const CommandResult> result_;
};

namespace detail {

/// `body` may be empty.
Task<CommandResult> run_command(CommandSpec spec, std::function<Task<>(Process&)> body);

template <class Body, class T = typename Awaited<std::invoke_result_t<Body&, Process&>>::type>
Task<T> run_command_with(CommandSpec spec, Body body) {
  Slot<T> result;
  const auto store_result = [&](Process& child) -> Task<> {
    if constexpr (std::is_void_v<T>) {
      co_await call_in_task<T>(body, child);
    } else {
      result.put(co_await call_in_task<T>(body, child));
    }
  };
  co_await run_command(std::move(spec), store_result);
  co_return result.take();
}

}  // namespace detail

/// A program to run as a child of the task. There is no shell: each argument reaches the program as
/// it is. The child inherits no descriptor but its three streams, and no blocked or ignored signal.
///
/// The child leads a process group of its own, unless one of its streams is a terminal. If the task
/// is cancelled or `run` fails, that group gets SIGTERM, and SIGKILL once the grace has passed. The
/// child's input is closed only after that, so it never takes a part for the whole. `run` does not
/// end before the child has been reaped.
///
/// If this process ignores SIGCHLD, as it may by inheritance, the kernel would discard the child's
/// status. So `run` puts that signal back to its default action.
///
/// Each setting returns the command. Any number of tasks, on any loops, may run one command at
/// once, unless it borrows a stream.
class Command {
 public:
  /// Each is a string or a path. A program with no slash is looked for in this process's `PATH`.
  template <class... Args>
  explicit Command(detail::Path program, const Args&... arguments) {
    static_assert((std::is_convertible_v<const Args&, detail::Path> && ...),
                  "a command's arguments are strings or paths: write std::to_string(n) for a "
                  "number, and .args(list) for a list");
    arg(std::move(program));
    (arg(arguments), ...);
  }

  /// Adds an argument. Fails with `Errc::misuse` if it has a NUL.
  Command& arg(detail::Path argument);
  /// Adds each element of a range as an argument.
  template <class Range>
  Command& args(const Range& arguments) {
    for (const auto& argument : arguments) arg(argument);
    return *this;
  }

  /// Sets a variable in the child's environment, which starts as this process's.
  Command& env(std::string name, std::string value);
  /// Removes a variable from it.
  Command& remove_env(std::string name);
  /// Removes them all.
  Command& clear_env();

  /// The child's working folder. A relative path to the program starts from there.
  Command& folder(detail::Path path);

  /// Sets the child's standard input, which is `Stdio::null` by default. `stream` is a `Stdio`, or
  /// a file, pipe or socket that must live until the child has started.
  ///
  /// A socket or named pipe that leat opened is made to block, as programs expect, and leat can
  /// still use it. One that was adopted keeps its flags. A `TcpStream` is reset in the usual cases,
  /// and otherwise ends once the child has closed it too. leat discards nothing from a socket that
  /// was a child's input, so the child should read all that the peer sends.
  Command& input(detail::StreamSpec stream);
  /// The same for its standard output. By default that is captured, or a pipe if `run` has a body.
  Command& output(detail::StreamSpec stream);
  /// The same for its standard error, which is captured by default.
  Command& errors(detail::StreamSpec stream);
  /// Gives the child `bytes` as the whole of its input. It need not read them all.
  Command& input_text(std::string bytes);

  /// With false, a status other than 0 is not a failure.
  Command& check(bool checks_status);
  /// The time from SIGTERM to SIGKILL. It is 2 s by default.
  Command& grace(detail::Delay time);
  /// The most that is captured of each stream, past which `run` fails with `Errc::too_large`.
  /// It is 64 MiB by default.
  Command& max_capture(std::size_t bytes);

  /// Runs a copy of the command, until the child and its captured streams have ended. A daemon that
  /// keeps those open is not waited for: they are closed about a second after the child's process
  /// group has ended. A child that is given a terminal has no group, so its streams must end.
  ///
  /// Fails with `CommandFailed`, or with the kernel's error if the program cannot be started.
  /// Cancellation: stops the child, which may have done a part of its work.
  Task<CommandResult> run() const;

  /// The same, but runs `body(process)` meanwhile, and gives its result. Of a captured stream only
  /// the last 4 KiB are kept, for `CommandFailed`.
  ///
  /// When the body returns, its pipes are closed and the child is waited for. A child that dies
  /// of SIGPIPE because the body stopped reading has not failed. Output that the body never asked
  /// for is read and dropped, so that the child can finish its work.
  template <class Body>
  auto run(Body body) const {
    static_assert(std::is_invocable_v<Body&, Process&>,
                  "run takes a function of the process: write "
                  "[&](leat::Process& child) -> leat::Task<> { ... }");
    return detail::run_command_with(spec_, std::move(body));
  }

 private:
  detail::CommandSpec spec_;
};

}  // namespace leat
