#include <unistd.h>

#include <leat/io/process.hpp>

#include "running_command.hpp"

namespace leat {

PipeStream& Process::input() {
  return command_.lend_input();
}

PipeStream& Process::output() {
  return command_.lend_output(STDOUT_FILENO);
}

PipeStream& Process::errors() {
  return command_.lend_output(STDERR_FILENO);
}

int Process::id() const noexcept {
  return command_.child().id();
}

void Process::signal(int number) {
  command_.signal(number);
}

Task<int> Process::wait() {
  return command_.wait_for_status();
}

}  // namespace leat
