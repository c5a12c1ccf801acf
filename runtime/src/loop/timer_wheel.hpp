#pragma once

// A hierarchical timing wheel: adding and removing a timer take constant time, which suits timeouts
// that hardly ever fire.
//
// Read a tick as digits in base 64. A timer sits at the level of the highest digit in which its
// tick differs from the current one, in the slot of its own digit there. When time reaches a slot,
// its timers are added again, and so fall to a lower level or are due. Timers of one tick expire in
// the order in which they were added.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/runtime/detail/timer.hpp>

namespace leat::detail {

class TimerWheel {
 public:
  /// A tick is 2 to the power of `tick_bits` nanoseconds. Deadlines are rounded up to one.
  explicit TimerWheel(unsigned tick_bits) noexcept : tick_bits_(tick_bits) {}

  void add(Timer& timer) noexcept;
  void remove(Timer& timer) noexcept;

  /// When `advance` next has something to do. It is never after the earliest deadline's tick.
  [[nodiscard]] std::optional<TimePoint> next_event() const noexcept;

  /// Expires every timer that is due at `time`.
  void advance(TimePoint time) noexcept;

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned slot_count = 1U << digit_bits;
  static constexpr unsigned level_count = 11;

  struct Place {
    unsigned level;
    unsigned slot;
  };

  [[nodiscard]] std::uint64_t tick_of(const Timer& timer) const noexcept;
  [[nodiscard]] Place place_of(std::uint64_t tick) const noexcept;
  [[nodiscard]] std::optional<Place> first_occupied() const noexcept;
  [[nodiscard]] std::uint64_t first_tick_of(Place place) const noexcept;
  List<Timer>& slot_at(Place place) noexcept {
    return slots_[place.level * slot_count + place.slot];
  }
  void vacate(Place place) noexcept;
  /// Empties a slot that has timers.
  void add_again(List<Timer>& timers) noexcept;
  void expire_due() noexcept;

  unsigned tick_bits_;
  std::uint64_t current_ = 0;
  /// A bit for each level, and then for each slot, that has a timer.
  std::uint32_t occupied_levels_ = 0;
  std::array<std::uint64_t, level_count> occupied_slots_{};
  List<Timer> due_;
  std::array<List<Timer>, std::size_t{level_count} * slot_count> slots_;
};

}  // namespace leat::detail
