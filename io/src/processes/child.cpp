#include "child.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/sleep.hpp>

namespace leat::detail {
namespace {

bool is_zombie(const std::filesystem::path& folder) {
  std::string status;
  std::getline(std::ifstream(folder / "stat"), status, '\0');
  // The state follows the name, which is in brackets and may hold any character.
  const std::size_t name_end = status.rfind(')');
  return name_end == std::string::npos || status.compare(name_end, 3, ") Z") == 0;
}

/// Orphans stay in their group until they are reaped, which a container's first process may never
/// do. So this looks for one that still runs. It is true if /proc cannot tell.
bool group_has_living_member(pid_t group) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    const pid_t id = std::atoi(entry.path().filename().c_str());
    if (id > 0 && getpgid(id) == group && !is_zombie(entry.path())) return true;
  }
  return static_cast<bool>(error);
}

}  // namespace

ChildProcess::ChildProcess(pid_t id, ProcessGroup group) noexcept : id_(id), group_(group) {
  // If a sandbox refuses this, or no descriptor is left, `wait` looks from time to time instead.
  if (const long fd = syscall(SYS_pidfd_open, id, 0); fd >= 0) pidfd_.emplace(static_cast<int>(fd));
}

ChildProcess::~ChildProcess() {
  if (reaped_) return;
  signal(SIGKILL);
  reap();
}

bool ChildProcess::signal(int number) noexcept {
  if (group_ == ProcessGroup::ours) return reaped_ || kill(id_, number) == 0;
  const bool sent = kill(-id_, number) == 0;
  // The child may have moved to another group.
  return !reaped_ && getpgid(id_) != id_ ? kill(id_, number) == 0 : sent;
}

std::optional<ChildEnding> ChildProcess::poll() {
  siginfo_t info{};
  if (waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    reaped_ = true;
    errno_error("wait for", "a child process (other code has reaped it)").raise();
  }
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return ChildEnding{.status = info.si_status};
  return ChildEnding{.status = 128 + info.si_status, .signal = info.si_status};
}

Task<ChildEnding> ChildProcess::wait() {
  if (pidfd_) {
    if (!watch_) watch_.emplace(pidfd_->fd);
    co_await watch_->readable();
  }
  // Even a pidfd is readable too early, if a debugger has still to pass the child's end on.
  PollingPauses pauses;
  while (true) {
    if (const std::optional<ChildEnding> ending = poll()) co_return *ending;
    co_await sleep(pauses.next());
  }
}

void ChildProcess::reap() noexcept {
  if (std::exchange(reaped_, true)) return;
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Task<> ChildProcess::wait_and_reap() {
  if (reaped_) co_return;
  const Result<ChildEnding> ending = co_await attempt(wait());
  // A lost status has marked it as reaped. After any other failure it may still be running.
  if (!ending && !reaped_) ending.failure().raise();
  reap();
}

Task<> ChildProcess::wait_for_group() {
  co_await wait_and_reap();
  if (group_ == ProcessGroup::ours) co_return;
  PollingPauses pauses;
  // A search takes time for each process on the machine, and most groups are gone before this.
  const TimePoint first_search = now() + std::chrono::milliseconds(20);
  while (kill(-id_, 0) == 0) {
    bool lives = true;
    if (now() >= first_search) lives = co_await blocking(group_has_living_member, id_);
    if (!lives) {
      // The search misses a process that was forked meanwhile, or whose first thread has ended.
      signal(SIGKILL);
      co_return;
    }
    co_await sleep(pauses.next());
  }
}

Task<> ChildProcess::wait_for_group_without_reaping(Duration interval) {
  // One search can miss a process that was forked meanwhile, so two in a row must find none.
  for (int empty_searches = 0; empty_searches < 2;) {
    // The sleep comes first, since most runs end during it and need no search.
    co_await sleep(interval);
    const bool lives = co_await blocking(group_has_living_member, id_);
    empty_searches = lives ? 0 : empty_searches + 1;
  }
}

}  // namespace leat::detail
