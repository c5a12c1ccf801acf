#pragma once

#include <cstddef>
#include <mutex>
#include <string_view>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Bounds how often one kind of event is logged, so that peers cannot flood the log. The count of
/// those that were left out is logged with the first event of a later minute, or at the end.
/// Safe from any thread.
class LogLimit {
 public:
  static constexpr std::size_t lines_a_minute = 100;

  /// `events` is a literal, such as "failed handlers".
  explicit LogLimit(std::string_view events) noexcept : events_(events) {}
  LogLimit(const LogLimit&) = delete;
  LogLimit& operator=(const LogLimit&) = delete;
  ~LogLimit() { report(count_); }

  /// Counts an event, and tells whether to log it.
  [[nodiscard]] bool admit() noexcept;

 private:
  void report(std::size_t count) const noexcept;

  std::string_view events_;
  std::mutex mutex_;
  TimePoint minute_end_ = TimePoint::min();
  std::size_t count_ = 0;
};

}  // namespace leat::detail
