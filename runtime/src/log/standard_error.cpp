#include "log/standard_error.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <leat/runtime/detail/signal_mask.hpp>

namespace leat::detail {
namespace {

int count_or_error(ssize_t returned) noexcept {
  return returned < 0 ? -errno : static_cast<int>(returned);
}

/// Opening a pipe or a terminal again gives a descriptor with flags of its own.
int write_through_reopened(std::string_view bytes) noexcept {
  // Opening the master of a pseudo-terminal would make a new terminal.
  if (unsigned number = 0; ioctl(STDERR_FILENO, TIOCGPTN, &number) == 0) return -EAGAIN;
  const int fd = open("/proc/thread-self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0) return -EAGAIN;
  const int result = count_or_error(write(fd, bytes.data(), bytes.size()));
  close(fd);
  return result;
}

int write_to_pipe_or_terminal(std::string_view bytes) noexcept {
  const iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
  const int result = count_or_error(pwritev2(STDERR_FILENO, &piece, 1, -1, RWF_NOWAIT));
  if (result >= 0 || result == -EAGAIN || result == -EPIPE || result == -EBADF) return result;
  // Terminals refuse that flag, and so do named pipes, and all pipes on older kernels.
  return write_through_reopened(bytes);
}

int write_without_waiting(std::string_view bytes) noexcept {
  struct stat status{};
  if (fstat(STDERR_FILENO, &status) != 0) return -errno;
  if (S_ISSOCK(status.st_mode)) {
    return count_or_error(
        send(STDERR_FILENO, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
  }
  if (S_ISFIFO(status.st_mode) || (S_ISCHR(status.st_mode) && isatty(STDERR_FILENO) != 0)) {
    return without_sigpipe(bytes.size(), [&] { return write_to_pipe_or_terminal(bytes); });
  }
  // A file has no reader to wait for, or to lose.
  return count_or_error(write(STDERR_FILENO, bytes.data(), bytes.size()));
}

}  // namespace

std::size_t try_write_standard_error(std::string_view bytes) noexcept {
  const int result = write_without_waiting(bytes);
  if (result == -EAGAIN || result == -EINTR) return 0;
  return result < 0 ? bytes.size() : static_cast<std::size_t>(result);
}

std::size_t write_standard_error(std::string_view bytes) noexcept {
  // A little at a time, so that a slow reader can be told from one that has stopped.
  const std::size_t size = std::min<std::size_t>(bytes.size(), PIPE_BUF);
  while (true) {
    const int result = count_or_error(write(STDERR_FILENO, bytes.data(), size));
    if (result > 0) return static_cast<std::size_t>(result);
    if (result != -EAGAIN && result != -EINTR) return bytes.size();
    pollfd room{STDERR_FILENO, POLLOUT, 0};
    poll(&room, 1, -1);
  }
}

}  // namespace leat::detail
