#include <unistd.h>

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <leat/io/command.hpp>
#include <leat/runtime/detail/text.hpp>

#include "running_command.hpp"

namespace leat {
namespace {

/// The kernel would take a NUL for the end.
std::string without_nul(std::string text, std::string_view what) {
  if (text.find('\0') == std::string::npos) return text;
  detail::fail(Errc::misuse, fmt::format("a command's {} has a NUL byte", what));
}

std::string variable_name(std::string name) {
  if (name.empty() || name.find('=') != std::string::npos) {
    detail::fail(Errc::misuse, fmt::format("{:?} is no name for an environment variable", name));
  }
  return without_nul(std::move(name), "environment");
}

std::string describe_failure(const std::string& program, const CommandResult& result) {
  std::string text = result.signal != 0
                         ? fmt::format("{} was ended by signal {} ({})", program, result.signal,
                                       strsignal(result.signal))
                         : fmt::format("{} exited with status {}", program, result.status);
  constexpr std::size_t most_quoted = 300;
  std::string_view errors = result.err;
  errors = errors.substr(0, errors.find_last_not_of(" \t\r\n") + 1);
  if (errors.empty()) return text;
  const std::size_t skipped = errors.size() - std::min(errors.size(), most_quoted);
  return fmt::format("{}, saying \"{}{}\"", text, skipped > 0 ? "..." : "",
                     detail::escape_controls(errors.substr(skipped)));
}

}  // namespace

CommandFailed::CommandFailed(const std::string& program, CommandResult result)
    : std::system_error(Errc::command_failed, describe_failure(program, result)),
      result_(std::make_shared<const CommandResult>(std::move(result))) {}

Command& Command::arg(detail::Path argument) {
  spec_.arguments.push_back(without_nul(std::move(argument.text), "argument"));
  return *this;
}

Command& Command::env(std::string name, std::string value) {
  spec_.variables.emplace_back(variable_name(std::move(name)),
                               without_nul(std::move(value), "environment"));
  return *this;
}

Command& Command::remove_env(std::string name) {
  spec_.variables.emplace_back(variable_name(std::move(name)), std::nullopt);
  return *this;
}

Command& Command::clear_env() {
  spec_.inherits_environment = false;
  spec_.variables.clear();
  return *this;
}

Command& Command::folder(detail::Path path) {
  spec_.folder = without_nul(std::move(path.text), "folder");
  return *this;
}

Command& Command::input(detail::StreamSpec stream) {
  if (stream.kind == Stdio::capture || stream.kind == Stdio::output) {
    detail::fail(Errc::misuse, "a command's input cannot be Stdio::capture or Stdio::output");
  }
  spec_.streams[STDIN_FILENO] = stream;
  spec_.input_text.reset();
  return *this;
}

Command& Command::output(detail::StreamSpec stream) {
  if (stream.kind == Stdio::output) {
    detail::fail(Errc::misuse, "only a command's errors can be Stdio::output");
  }
  spec_.streams[STDOUT_FILENO] = stream;
  return *this;
}

Command& Command::errors(detail::StreamSpec stream) {
  spec_.streams[STDERR_FILENO] = stream;
  return *this;
}

Command& Command::input_text(std::string bytes) {
  // As with a captured output, the other end of the pipe is the library's.
  spec_.streams[STDIN_FILENO] = Stdio::capture;
  spec_.input_text = std::move(bytes);
  return *this;
}

Command& Command::check(bool checks_status) {
  spec_.checks_status = checks_status;
  return *this;
}

Command& Command::grace(detail::Delay time) {
  spec_.grace = time.length;
  return *this;
}

Command& Command::max_capture(std::size_t bytes) {
  spec_.max_capture = bytes;
  return *this;
}

Task<CommandResult> Command::run() const {
  return detail::run_command(spec_, nullptr);
}

Task<CommandResult> detail::run_command(CommandSpec spec, std::function<Task<>(Process&)> body) {
  RunningCommand command(std::move(spec), std::move(body));
  co_return co_await command.run();
}

}  // namespace leat
