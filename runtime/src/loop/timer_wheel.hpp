#pragma once

// A hierarchical timing wheel: adding and removing a timer take constant time, which suits timeouts
// that hardly ever fire.
//
// Read a tick as digits in base 256. A timer sits at the level of the highest digit in which its
// tick differs from the current one, in the slot of its own digit there. When time reaches a slot,
// its timers are added again, and so fall to a lower level or are due. Timers of one tick expire in
// the order in which they were added.

#include <array>
#include <cstdint>
#include <optional>

#include <leat/runtime/detail/timer.hpp>

namespace leat::detail {

class TimerWheel {
 public:
  /// A tick is 2 to the power of `tick_bits` nanoseconds. Deadlines are rounded up to one.
  explicit TimerWheel(unsigned tick_bits) noexcept : tick_bits_(tick_bits) {}

  void add(Timer& timer) noexcept;
  /// Its deadline will be `delay` after the time that `advance` or `date_undated` is next given.
  void add_undated(Timer& timer, Delay delay) noexcept {
    timer.deadline_ = TimePoint(delay.length);
    undated_.push_back(timer);
  }
  void date_undated(TimePoint time) noexcept;
  void remove(Timer& timer) noexcept;

  /// When `advance` next has something to do. It is never after the earliest deadline's tick.
  [[nodiscard]] std::optional<TimePoint> next_event() const noexcept;

  /// Expires every timer that is due at `time`.
  void advance(TimePoint time) noexcept;

 private:
  // Each fall to a lower level is a cache miss, so the levels are wide.
  static constexpr unsigned digit_bits = 8;
  static constexpr unsigned slots_in_a_level = 1U << digit_bits;
  /// Slots are numbered through the levels from the lowest, which is the order that they fall due.
  static constexpr unsigned slot_count = 64 / digit_bits * slots_in_a_level;
  static constexpr unsigned word_bits = 64;

  [[nodiscard]] std::uint64_t tick_of(const Timer& timer) const noexcept;
  [[nodiscard]] unsigned slot_of(std::uint64_t tick) const noexcept;
  [[nodiscard]] std::optional<unsigned> first_occupied() const noexcept;
  [[nodiscard]] std::uint64_t first_tick_of(unsigned slot) const noexcept;
  void occupy(unsigned slot) noexcept;
  void vacate(unsigned slot) noexcept;
  /// Empties a slot that has timers.
  void add_again(List<Timer>& timers) noexcept;

  unsigned tick_bits_;
  std::uint64_t current_ = 0;
  /// A bit for each slot that has a timer, and one for each word of those that is not zero.
  std::array<std::uint64_t, slot_count / word_bits> occupied_slots_{};
  std::uint64_t occupied_words_ = 0;
  List<Timer> due_;
  /// Their deadlines hold their delays.
  List<Timer> undated_;
  std::array<List<Timer>, slot_count> slots_;
};

}  // namespace leat::detail
