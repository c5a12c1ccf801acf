#include "diagnostics/loop_activity.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>

namespace leat::detail {

LoopActivity::ExpectedHold::ExpectedHold(LoopActivity& activity) noexcept : activity_(activity) {
  activity_.state_.store(State::expected_hold, std::memory_order_relaxed);
}

LoopActivity::ExpectedHold::~ExpectedHold() {
  activity_.state_.store(State::working, std::memory_order_relaxed);
}

void LoopActivity::open() noexcept {
  thread_ = gettid();
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  running_fiber_ = &this_thread.fiber;
  system_calls_ = &system_calls;
  system_calls_before_ = system_calls.value();
  opened_ = std::chrono::steady_clock::now();
  cpu_before_ = cpu_time();
  busy_.store(-opened_.time_since_epoch(), std::memory_order_relaxed);
}

void LoopActivity::begin_idle(TimePoint time) noexcept {
  busy_.store(busy_.load(std::memory_order_relaxed) + time.time_since_epoch(),
              std::memory_order_relaxed);
  state_.store(State::idle, std::memory_order_relaxed);
}

void LoopActivity::end_idle(TimePoint time) noexcept {
  busy_.store(busy_.load(std::memory_order_relaxed) - time.time_since_epoch(),
              std::memory_order_relaxed);
  if (state_.exchange(State::working, std::memory_order_relaxed) == State::unwatched) [[unlikely]] {
    // The watchdog holds the mutex from marking the loop until it waits, so it cannot miss this.
    const std::lock_guard guard(wakeup_.mutex);
    wakeup_.changed.notify_one();
  }
}

bool LoopActivity::notify_when_busy() noexcept {
  State seen = State::idle;
  return state_.compare_exchange_strong(seen, State::unwatched, std::memory_order_relaxed) ||
         seen == State::unwatched;
}

bool LoopActivity::at_work() const noexcept {
  return state_.load(std::memory_order_relaxed) == State::working;
}

Duration LoopActivity::cpu_time() const noexcept {
  timespec time{};
  clock_gettime(cpu_clock_, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool LoopActivity::is_blocked() const noexcept {
  std::array<char, 64> text{};
  fmt::format_to_n(text.data(), text.size() - 1, "/proc/self/task/{}/stat", thread_);
  // Not through the C library: TSan would take a descriptor of the watchdog's own table for the
  // program's one of the same number.
  const long file = syscall(SYS_openat, AT_FDCWD, text.data(), O_RDONLY | O_CLOEXEC);
  // Without /proc, a false alarm is better than a silent hang.
  if (file < 0) return true;
  const ssize_t size = syscall(SYS_read, file, text.data(), text.size());
  syscall(SYS_close, file);

  // The line starts "ID (NAME) STATE", and only the name may hold a parenthesis: see proc(5).
  const std::string_view line(text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  const std::string_view after_name = line.substr(line.rfind(')') + 1);
  return after_name.starts_with(" S") || after_name.starts_with(" D");
}

LoopStats LoopActivity::read() noexcept {
  Duration busy = busy_.load(std::memory_order_relaxed);
  const TimePoint time = std::chrono::steady_clock::now();
  if (busy < Duration::zero()) busy += time.time_since_epoch();
  // A reading that crossed a `begin_idle` has counted a little too much, and a counter must not
  // fall.
  busy_last_read_ = std::max(busy_last_read_, busy);
  return {.turns = turns(),
          .system_calls = system_calls_->value() - system_calls_before_,
          .uptime = time - opened_,
          .busy = busy_last_read_,
          .cpu = cpu_time() - cpu_before_};
}

}  // namespace leat::detail
