#include <unistd.h>

#include <leat/io/process.hpp>

#include "running_command.hpp"

namespace leat {

PipeStream& Process::input() {
  return command_.lend_pipe(STDIN_FILENO);
}

PipeStream& Process::output() {
  return command_.lend_pipe(STDOUT_FILENO);
}

PipeStream& Process::errors() {
  return command_.lend_pipe(STDERR_FILENO);
}

int Process::id() const noexcept {
  return command_.child().id();
}

void Process::signal(int number) {
  command_.signal(number);
}

Task<int> Process::wait() {
  const detail::ChildEnding ending = co_await command_.child().wait();
  co_return ending.status;
}

}  // namespace leat
