#include "lost_output.hpp"

#include <poll.h>
#include <unistd.h>

#include <atomic>

#include <leat/runtime/detail/error_line.hpp>

namespace leat::detail {
namespace {

std::atomic<bool> lost_output_expected{false};

}  // namespace

void expect_lost_output(bool expected) noexcept {
  lost_output_expected = expected;
}

void note_lost_output() noexcept {
  if (lost_output_expected.exchange(false)) hold_error_lines();
}

bool is_lost_output(const Error& failure) noexcept {
  if (failure.code() != std::errc::broken_pipe) return false;
  // A pipe says so with POLLERR, and a socket with one of the others.
  pollfd output{STDOUT_FILENO, POLLRDHUP, 0};
  return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP | POLLRDHUP)) != 0;
}

}  // namespace leat::detail
