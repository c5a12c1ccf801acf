#pragma once

#include <leat/runtime/detail/timer.hpp>

namespace leat::detail {

/// Gives this thread's free lists room, for as long as it runs a loop.
void open_free_lists() noexcept;
void close_free_lists() noexcept;

/// Gives a loop's spare memory back to the system, once a burst of tasks is over.
class MemoryTrimmer final : public Timer {
 public:
  /// For when a free list has overflowed.
  void note_surplus() noexcept;

 private:
  void expire() noexcept override;

  bool surplus_since_armed_ = false;
};

}  // namespace leat::detail
