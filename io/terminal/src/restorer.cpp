// What the handlers call is async-signal-safe, and what they read is written before `owner` is.

#include "restorer.hpp"

#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <tuple>

#include <leat/io/signal.hpp>

namespace leat::detail {
namespace {

/// The standard signals that can be caught, and by default end the process or stop it for Ctrl-Z.
constexpr std::array guarded{SIGHUP,  SIGINT,  SIGQUIT, SIGILL,    SIGTRAP, SIGABRT, SIGBUS,
                             SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,   SIGPIPE, SIGALRM, SIGTERM,
                             SIGXCPU, SIGXFSZ, SIGPROF, SIGVTALRM, SIGIO,   SIGSYS,  SIGTSTP};

termios original;
int continued_event = -1;
/// Zero while there is no restorer. A forked child inherits the handlers, but not the duty.
std::atomic<pid_t> owner{0};

using Handler = void (*)(int);

Handler handler_of(int number) noexcept {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler;
}

void set_handler(int number, Handler handler) noexcept {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(number, &action, nullptr);
}

/// True if a line was being edited, and then `editing` has the modes for that.
bool restore(termios& editing) noexcept {
  if (owner != getpid()) return false;
  // In the background, the modes are another job's.
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  if (foreground > 0 && foreground != getpgrp()) return false;
  if (tcgetattr(STDIN_FILENO, &editing) != 0) return false;
  tcsetattr(STDIN_FILENO, TCSANOW, &original);
  return (editing.c_lflag & ICANON) == 0;
}

void at_exit() noexcept {
  termios editing{};
  // The shell's prompt should not follow ours on one line.
  if (restore(editing)) std::ignore = write(STDOUT_FILENO, "\n", 1);
}

/// Returns only after Ctrl-Z, once the process goes on.
void take_default_action(int number) noexcept {
  set_handler(number, SIG_DFL);
  // A signal is blocked while its handler runs.
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
}

void on_signal(int number) {
  const int saved = errno;
  termios editing{};
  const bool was_editing = restore(editing);
  take_default_action(number);
  if (owner != 0) set_handler(number, on_signal);
  if (was_editing) {
    // After `bg` this stops the process again, until it has the terminal.
    tcsetattr(STDIN_FILENO, TCSANOW, &editing);
    eventfd_write(continued_event, 1);
  }
  errno = saved;
}

void replace_handlers(Handler before, Handler after) noexcept {
  for (const int number : guarded) {
    if (handler_of(number) == before) set_handler(number, after);
  }
}

void guard_signals() noexcept {
  replace_handlers(SIG_DFL, on_signal);
}

}  // namespace

Restorer::Restorer(int wakeup) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    std::atexit(at_exit);
    std::at_quick_exit(at_exit);
  });
  tcgetattr(STDIN_FILENO, &original);
  continued_event = wakeup;
  owner = getpid();
  set_signal_fallback(guard_signals);
}

Restorer::~Restorer() {
  set_signal_fallback(nullptr);
  owner = 0;
  replace_handlers(on_signal, SIG_DFL);
}

}  // namespace leat::detail
