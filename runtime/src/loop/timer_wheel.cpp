#include "loop/timer_wheel.hpp"

#include <algorithm>
#include <bit>

namespace leat::detail {
namespace {

std::uint64_t nanoseconds_of(TimePoint time) noexcept {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

}  // namespace

void TimerWheel::add(Timer& timer) noexcept {
  const std::uint64_t tick = tick_of(timer);
  if (tick <= current_) {
    due_.push_back(timer);
    return;
  }
  const Place place = place_of(tick);
  slot_at(place).push_back(timer);
  occupied_slots_[place.level] |= std::uint64_t{1} << place.slot;
  occupied_levels_ |= 1U << place.level;
}

void TimerWheel::remove(Timer& timer) noexcept {
  const List<Timer>* const emptied = List<Timer>::remove(timer);
  if (emptied == nullptr || emptied == &due_) return;
  const auto index = static_cast<unsigned>(emptied - slots_.data());
  vacate({index / slot_count, index % slot_count});
}

std::optional<TimePoint> TimerWheel::next_event() const noexcept {
  std::uint64_t tick = current_;
  if (due_.empty()) {
    const std::optional<Place> place = first_occupied();
    if (!place) return std::nullopt;
    tick = first_tick_of(*place);
  }
  const std::uint64_t time = std::min(tick << tick_bits_, nanoseconds_of(TimePoint::max()));
  return TimePoint(Duration(static_cast<Duration::rep>(time)));
}

void TimerWheel::advance(TimePoint time) noexcept {
  const std::uint64_t target = nanoseconds_of(time) >> tick_bits_;
  expire_due();
  while (const std::optional<Place> place = first_occupied()) {
    const std::uint64_t tick = first_tick_of(*place);
    if (tick > target) break;
    current_ = tick;
    vacate(*place);
    add_again(slot_at(*place));
    expire_due();
  }
  current_ = std::max(current_, target);
}

void TimerWheel::add_again(List<Timer>& timers) noexcept {
  // In a long list each timer is a cache miss, which must end before the next can begin. Coming in
  // from the back as well, until the two meet, has the misses overlap.
  const ListNode* from_back = &timers.back();
  while (!timers.empty()) {
    if (from_back != nullptr && from_back != &timers.front()) from_back = from_back->earlier;
    if (from_back == &timers.front()) from_back = nullptr;
    __builtin_prefetch(from_back);
    add(timers.pop_front());
  }
}

std::uint64_t TimerWheel::tick_of(const Timer& timer) const noexcept {
  const std::uint64_t almost_a_tick = (std::uint64_t{1} << tick_bits_) - 1;
  return (nanoseconds_of(timer.deadline()) + almost_a_tick) >> tick_bits_;
}

TimerWheel::Place TimerWheel::place_of(std::uint64_t tick) const noexcept {
  const auto highest_difference = static_cast<unsigned>(63 - std::countl_zero(tick ^ current_));
  const unsigned level = highest_difference / digit_bits;
  return {level, static_cast<unsigned>(tick >> (level * digit_bits)) % slot_count};
}

std::optional<TimerWheel::Place> TimerWheel::first_occupied() const noexcept {
  if (occupied_levels_ == 0) return std::nullopt;
  const auto level = static_cast<unsigned>(std::countr_zero(occupied_levels_));
  return Place{level, static_cast<unsigned>(std::countr_zero(occupied_slots_[level]))};
}

std::uint64_t TimerWheel::first_tick_of(Place place) const noexcept {
  const unsigned shift = place.level * digit_bits;
  const std::uint64_t higher_digits = (current_ >> shift) / slot_count * slot_count;
  return (higher_digits + place.slot) << shift;
}

void TimerWheel::vacate(Place place) noexcept {
  occupied_slots_[place.level] &= ~(std::uint64_t{1} << place.slot);
  if (occupied_slots_[place.level] == 0) occupied_levels_ &= ~(1U << place.level);
}

void TimerWheel::expire_due() noexcept {
  while (!due_.empty()) due_.pop_front().expire();
}

}  // namespace leat::detail
