#include "lost_output.hpp"

#include <poll.h>
#include <unistd.h>

#include <atomic>

#include <leat/io/detail/polling.hpp>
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
  return failure.code() == std::errc::broken_pipe && has_event(STDOUT_FILENO, POLLRDHUP);
}

}  // namespace leat::detail
