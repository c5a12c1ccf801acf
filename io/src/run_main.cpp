#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <leat/io/run_main.hpp>
#include <leat/io/signal.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/error_line.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/when.hpp>

#include "lost_output.hpp"
#include "stop_signals.hpp"

namespace leat::detail {
namespace {

Task<int> end_quietly_without_output(Task<int> program) {
  expect_lost_output(true);
  const OnExit done([] { expect_lost_output(false); });
  const Result<int> status = co_await attempt(std::move(program));
  if (status || !is_lost_output(status.failure())) co_return *status;
  discard_held_error_lines();
  co_return EXIT_SUCCESS;
}

Task<int> until_stop_signal(Task<int> program) {
  const auto outcomes =
      co_await when_any(end_quietly_without_output(std::move(program)), StopSignals::wait());
  co_return std::get<0>(outcomes).value_or(EXIT_FAILURE);
}

/// Otherwise the next file or socket would take the number of a closed standard stream, and get the
/// program's output. They are opened the wrong way round, so that using one still fails.
void occupy_closed_standard_streams() noexcept {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void report_failure(const Error& failure) {
  write_error_line({program_invocation_short_name, ": ", escape_controls(failure.message())});
  log::flush();
}

}  // namespace

int run_as_main(const RunOptions& options, Task<int> program) {
  occupy_closed_standard_streams();
  int status = EXIT_FAILURE;
  try {
    const StopSignals catching;
    status = run(options, until_stop_signal, std::move(program));
  } catch (...) {
    report_failure(Error(std::current_exception()));
  }
  if (const int number = StopSignals::caught()) {
    // Dying by a signal flushes nothing. If the reader has gone, SIGPIPE must not take its place.
    std::signal(SIGPIPE, SIG_IGN);
    std::fflush(stdout);
    die_by_signal(number);
  }
  return status;
}

}  // namespace leat::detail
