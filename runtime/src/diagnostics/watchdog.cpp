#include "diagnostics/watchdog.hpp"

#include <linux/close_range.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <utility>

#include <leat/runtime/detail/signal_mask.hpp>
#include <leat/runtime/log.hpp>

#include "diagnostics/running_task.hpp"

namespace leat::detail {
namespace {

constexpr int looks_in_a_threshold = 4;
constexpr Duration shortest_look_interval = std::chrono::milliseconds(1);

/// A task is named at most once in this time.
constexpr Duration pause_between_warnings = std::chrono::seconds(10);
constexpr std::size_t most_remembered_names = 1000;

/// If the kernel refuses, the table stays shared, which is only slower.
void keep_only_standard_error() noexcept {
  if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) != 0) return;
  syscall(SYS_close_range, STDIN_FILENO, STDOUT_FILENO, 0);
}

struct AllWatchdogs {
  std::mutex mutex;
  bool shares_descriptors = false;
  /// Those that do not share them yet.
  List<Watchdog> apart;
};

AllWatchdogs& all_watchdogs() {
  static AllWatchdogs all;
  return all;
}

}  // namespace

Watchdog::Watchdog(Cluster& cluster, Duration threshold)
    : cluster_(cluster),
      threshold_(threshold),
      interval_(std::max(threshold / looks_in_a_threshold, shortest_look_interval)),
      holds_(cluster.loops.size()) {
  if (threshold <= Duration::zero()) return;
  const std::lock_guard guard(all_watchdogs().mutex);
  start(all_watchdogs().shares_descriptors);
  if (!all_watchdogs().shares_descriptors) all_watchdogs().apart.push_back(*this);
}

Watchdog::~Watchdog() {
  {
    const std::lock_guard guard(all_watchdogs().mutex);
    if (linked()) unlink();
  }
  stop();
}

void Watchdog::share_descriptors() {
  const std::lock_guard guard(all_watchdogs().mutex);
  all_watchdogs().shares_descriptors = true;
  // A thread cannot get the shared table back, but one that this thread starts has it.
  while (!all_watchdogs().apart.empty()) {
    Watchdog& watchdog = all_watchdogs().apart.pop_front();
    watchdog.stop();
    watchdog.start(true);
  }
}

void Watchdog::start(bool shares_descriptors) {
  stopping_ = false;
  const SignalsBlocked blocked;
  try {
    thread_ = std::jthread([this, shares_descriptors] {
      if (!shares_descriptors) keep_only_standard_error();
      run();
    });
  } catch (const std::system_error& error) {
    log::info("stalls will not be reported, since no thread could start: {}", error.what());
  }
}

void Watchdog::stop() noexcept {
  {
    const std::lock_guard guard(cluster_.watchdog_wakeup.mutex);
    stopping_ = true;
    cluster_.watchdog_wakeup.changed.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Watchdog::run() noexcept {
  pthread_setname_np(pthread_self(), "leat-watchdog");
  while (wait_for_next_look()) {
    try {
      for (const auto& loop : cluster_.loops) look_at(*loop, holds_[loop->index]);
    } catch (const std::bad_alloc&) {
      log::write_text(log::Level::warning, "a loop was held, and there is no memory to say more");
    }
  }
}

bool Watchdog::wait_for_next_look() {
  auto& [mutex, changed] = cluster_.watchdog_wakeup;
  std::unique_lock guard(mutex);
  const TimePoint next_look = Delay(interval_).after(std::chrono::steady_clock::now());
  if (changed.wait_until(guard, next_look, [&] { return stopping_; })) return false;
  // No predicate: a loop that has notified may be idle again by now, and to mark it again at once
  // would cost a notification for every time that it wakes.
  if (std::all_of(cluster_.loops.begin(), cluster_.loops.end(),
                  [](auto& loop) { return loop->activity.notify_when_busy(); })) {
    changed.wait(guard);
  }
  return !stopping_;
}

void Watchdog::look_at(const Loop& loop, std::optional<Hold>& hold) {
  const LoopActivity& activity = loop.activity;
  if (!activity.at_work()) {
    hold.reset();
    return;
  }
  if (const std::uint64_t turn = activity.turns(); !hold || hold->turn != turn) {
    hold = Hold{.turn = turn, .cpu = activity.cpu_time()};
    return;
  }

  // Time in which the thread only lacked a processor is not the task's doing. And a look counts for
  // one interval at most, however late it comes, since the whole process may have been stopped.
  const Duration cpu_before = std::exchange(hold->cpu, activity.cpu_time());
  const Duration computed = std::min(hold->cpu - cpu_before, interval_);
  const bool blocked = computed < interval_ && activity.is_blocked();
  hold->length += blocked ? interval_ : computed;
  if (hold->length - hold->blamed_at < threshold_) return;

  hold->blamed_at = hold->length;
  std::string task_name = name_running_task(loop);
  if (task_name.empty()) {
    if (!hold->task_name.empty()) return;
    task_name = "code that cannot be named";
  }
  if (std::exchange(hold->task_name, task_name) != task_name) warn(loop, *hold, blocked);
}

void Watchdog::warn(const Loop& loop, const Hold& hold, bool blocked) {
  if (last_warnings_.size() >= most_remembered_names) last_warnings_.clear();
  const TimePoint time = std::chrono::steady_clock::now();
  const auto [entry, is_new] = last_warnings_.try_emplace(hold.task_name, LastWarning{time, 0});
  LastWarning& last = entry->second;
  if (!is_new && time - last.warned_at < pause_between_warnings) {
    ++last.unreported;
    return;
  }
  const std::size_t unreported = std::exchange(last, {time, 0}).unreported;
  log::warning("stall: {} has been held for over {} ms by {}; {}{}", loop.listing.name(),
               std::chrono::floor<std::chrono::milliseconds>(hold.length).count(), hold.task_name,
               blocked ? "it is in a call that blocks (use leat::blocking or RunsOn::threads)"
                       : "it computes without awaiting (use leat::yield or leat::blocking)",
               unreported == 0 ? "" : fmt::format("; {} more since its last warning", unreported));
}

}  // namespace leat::detail
