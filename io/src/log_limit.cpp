#include <chrono>
#include <utility>

#include <leat/io/detail/log_limit.hpp>
#include <leat/runtime/log.hpp>

namespace leat::detail {

bool LogLimit::admit() noexcept {
  std::size_t of_last_minute = 0;
  std::size_t of_this_minute = 0;
  {
    const std::lock_guard guard(mutex_);
    if (const TimePoint time = now(); time >= minute_end_) {
      minute_end_ = Delay(std::chrono::minutes(1)).after(time);
      of_last_minute = std::exchange(count_, 0);
    }
    of_this_minute = ++count_;
  }
  report(of_last_minute);
  if (of_this_minute == lines_a_minute + 1) {
    log::warning("more than {} {} in a minute: the rest are only counted", lines_a_minute, events_);
  }
  return of_this_minute <= lines_a_minute;
}

void LogLimit::report(std::size_t count) const noexcept {
  if (count <= lines_a_minute) return;
  log::warning("{} more {} were not logged", count - lines_a_minute, events_);
}

}  // namespace leat::detail
