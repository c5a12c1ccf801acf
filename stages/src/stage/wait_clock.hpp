#pragma once

#include <cstddef>
#include <mutex>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// Adds up the time in which at least one of several waits is under way. A wait for room ends under
/// the lock of another stage than the waiting worker's, so this has a lock of its own.
class WaitClock {
 public:
  void begin() noexcept {
    const std::scoped_lock guard(mutex_);
    if (waits_++ == 0) since_ = now();
  }

  void end() noexcept {
    const std::scoped_lock guard(mutex_);
    if (--waits_ == 0) total_ += now() - since_;
  }

  [[nodiscard]] Duration total() const noexcept {
    const std::scoped_lock guard(mutex_);
    return waits_ == 0 ? total_ : total_ + (now() - since_);
  }

 private:
  mutable std::mutex mutex_;
  std::size_t waits_ = 0;
  TimePoint since_;
  Duration total_{};
};

}  // namespace leat::detail
