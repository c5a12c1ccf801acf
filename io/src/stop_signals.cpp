#include "stop_signals.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#include <leat/io/fd_watch.hpp>
#include <leat/io/signal.hpp>

#include "descriptor.hpp"

namespace leat::detail {
namespace {

/// The process that catches the signals, or 0. A forked child inherits only the handler.
std::atomic<pid_t> catching_process{0};
std::atomic<int> first_stop_signal{0};
std::atomic<int> stop_event{-1};
std::atomic<int> stop_handlers_running{0};

void on_stop_signal(int number) {
  const int saved = errno;
  ++stop_handlers_running;
  int none = 0;
  if (catching_process != getpid() || !first_stop_signal.compare_exchange_strong(none, number)) {
    die_by_signal(number);
  }
  eventfd_write(stop_event, 1);
  --stop_handlers_running;
  errno = saved;
}

void replace_stop_handlers(void (*before)(int), void (*after)(int)) noexcept {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != before) continue;
    action.sa_handler = after;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

StopSignals::StopSignals() {
  if (catching_process == getpid()) fail(Errc::misuse, "run_main while another is running");
  stop_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_event < 0) errno_error("make", "an eventfd").raise();
  first_stop_signal = 0;
  stop_handlers_running = 0;
  catching_process = getpid();
  replace_stop_handlers(SIG_DFL, on_stop_signal);
}

StopSignals::~StopSignals() {
  replace_stop_handlers(on_stop_signal, SIG_DFL);
  catching_process = 0;
  // A handler on another thread may be about to write to the descriptor.
  while (stop_handlers_running > 0) std::this_thread::yield();
  close(stop_event);
}

Task<> StopSignals::wait() {
  FdWatch watch(stop_event);
  co_await watch.readable();
}

int StopSignals::caught() noexcept {
  return first_stop_signal;
}

}  // namespace leat::detail
