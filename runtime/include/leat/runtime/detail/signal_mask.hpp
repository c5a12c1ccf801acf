#pragma once

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <utility>

namespace leat::detail {

/// Blocks every signal on this thread, for its own lifetime. A thread that is started meanwhile
/// inherits that, and so takes none of the signals that are meant for the program.
class [[nodiscard]] SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

/// Runs a write that has no `MSG_NOSIGNAL`. The signal goes to the thread that wrote, so that
/// thread can hold it back and take it away, whatever the process does with SIGPIPE.
/// `write` gives how many of `size` bytes it wrote, or minus its `errno`.
template <class Write>
int without_sigpipe(std::size_t size, Write write) noexcept {
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
  const bool was_blocked = sigismember(&before, SIGPIPE) == 1;
  sigset_t waiting;
  const bool was_waiting =
      was_blocked && sigpending(&waiting) == 0 && sigismember(&waiting, SIGPIPE) == 1;

  const int result = write();

  // A write that got part of the way raises it too, and reports no error.
  const bool maybe_raised = result == -EPIPE || (result >= 0 && std::cmp_less(result, size));
  const timespec no_wait{};
  if (maybe_raised && !was_waiting) sigtimedwait(&sigpipe, nullptr, &no_wait);
  if (!was_blocked) pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

}  // namespace leat::detail
