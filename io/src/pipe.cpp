#include <fcntl.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include <leat/io/pipe.hpp>

#include "descriptor.hpp"

namespace leat {

using detail::Ownership;

PipeStream PipeStream::adopt(int fd) {
  return PipeStream(detail::wrap(fd, Ownership::owned, fmt::format("descriptor {}", fd)));
}

bool PipeStream::is_standard() const noexcept {
  // No other kind borrows its descriptor.
  return is_open() && descriptor()->file() == nullptr;
}

Pipe pipe() {
  std::array<int, 2> fds{};
  if (pipe2(fds.data(), O_CLOEXEC) != 0) detail::errno_error("make", "a pipe").raise();
  auto [read_end, write_end] = detail::wrap_both(fds[0], fds[1], "a pipe");
  return {PipeStream(std::move(read_end)), PipeStream(std::move(write_end))};
}

PipeStream standard_input() {
  return PipeStream(detail::wrap(STDIN_FILENO, Ownership::borrowed, "standard input"));
}

PipeStream standard_output() {
  return PipeStream(detail::wrap(STDOUT_FILENO, Ownership::borrowed, "standard output"));
}

PipeStream standard_error() {
  return PipeStream(detail::wrap(STDERR_FILENO, Ownership::borrowed, "standard error"));
}

}  // namespace leat
