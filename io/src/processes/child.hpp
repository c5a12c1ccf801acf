#pragma once

#include <sys/types.h>

#include <optional>

#include <leat/io/fd_watch.hpp>
#include <leat/runtime/task.hpp>

#include "descriptor.hpp"
#include "spawn.hpp"

namespace leat::detail {

/// As in `CommandResult`.
struct ChildEnding {
  int status = 0;
  int signal = 0;
};

/// A process that has been started, and the group that it leads, if it does.
///
/// Waiting leaves it a zombie. That keeps its number from being used again, so signals cannot reach
/// a stranger. Once it has been reaped, the number is kept only by the rest of its group.
class ChildProcess {
 public:
  ChildProcess(pid_t id, ProcessGroup group) noexcept;
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Kills the child and blocks for it, unless it has been reaped. Only a lack of memory for the
  /// orderly way leads here.
  ~ChildProcess();

  [[nodiscard]] pid_t id() const noexcept { return id_; }
  [[nodiscard]] bool leads_group() const noexcept { return group_ == ProcessGroup::its_own; }

  /// False if the kernel refused, and then `errno` says why.
  bool signal(int number) noexcept;

  /// Fails if the child's status is lost, since something else has reaped it.
  Task<ChildEnding> wait();
  /// Only once it has ended.
  void reap() noexcept;

  /// Waits for the child and reaps it, whether or not its status is lost.
  Task<> wait_and_reap();
  /// The same, and then waits for the rest of its group.
  Task<> wait_for_group();
  /// Waits until nothing runs in the group that it leads, looking once in each `interval`.
  Task<> wait_for_group_without_reaping(Duration interval);

 private:
  /// Empty while it runs.
  std::optional<ChildEnding> poll();

  const pid_t id_;
  const ProcessGroup group_;
  bool reaped_ = false;
  std::optional<OpenFile> pidfd_;
  std::optional<FdWatch> watch_;
};

}  // namespace leat::detail
